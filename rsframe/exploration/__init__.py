"""One call from a table and a question to a report in plain words."""

from rsframe.exploration.exploring import explore
from rsframe.exploration.report import Exploration

__all__ = ["Exploration", "explore"]

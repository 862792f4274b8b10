"""How good a model is on rows that it has not seen."""

from rsframe.evaluation.holdout import evaluate
from rsframe.evaluation.result import Evaluation
from rsframe.evaluation.validation import cross_validate

__all__ = ["Evaluation", "cross_validate", "evaluate"]

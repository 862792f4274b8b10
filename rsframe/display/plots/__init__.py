"""Plotly figures of plain frames. They need the `plot` extra."""

from rsframe.display.plots.by_value import rates
from rsframe.display.plots.canvas import Figure
from rsframe.display.plots.classifier import confusion, explanation
from rsframe.display.plots.graphs import flow, rules
from rsframe.display.plots.sets import reduct_steps, regions
from rsframe.display.plots.terms import term_effect

__all__ = [
    "Figure",
    "confusion",
    "explanation",
    "flow",
    "rates",
    "reduct_steps",
    "regions",
    "rules",
    "term_effect",
]

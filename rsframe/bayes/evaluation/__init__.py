"""How good a model is on rows that it has not seen."""

from rsframe.bayes.evaluation.result import Evaluation
from rsframe.bayes.evaluation.saved import evaluate
from rsframe.bayes.evaluation.validation import cross_validate

__all__ = ["Evaluation", "cross_validate", "evaluate"]

"""The granular method: a sum of smooth tables over single attributes and small groups of them."""

from rsframe.bayes.granular.bases import Column
from rsframe.bayes.granular.finishing import Scores
from rsframe.bayes.granular.learner import MAX_GROUP, learn

__all__ = ["MAX_GROUP", "Column", "Scores", "learn"]

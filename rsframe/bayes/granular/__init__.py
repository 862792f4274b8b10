"""The granular method: weighted tables for single attributes and for small groups of them.

`learn` chooses a `Recipe` on a sample of coded rows, and `tables` turns the recipe and the class
counts of all the rows into the terms of the log score.
"""

from rsframe.bayes.granular.learner import GRID_BINS, ORDERED_FROM, SAMPLE_ROWS, learn
from rsframe.bayes.granular.recipe import Group, Recipe
from rsframe.bayes.granular.terms import tables

__all__ = ["GRID_BINS", "ORDERED_FROM", "SAMPLE_ROWS", "Group", "Recipe", "learn", "tables"]

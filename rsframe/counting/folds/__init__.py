"""Folds: where each row is held out, and the passes that count for all the folds at once."""

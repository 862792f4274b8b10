"""Score files into files, for any predictor: resuming, the guard and the report."""

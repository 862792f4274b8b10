"""Any source to a LazyFrame, and results to files."""

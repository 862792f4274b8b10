"""Where and within what a job runs: memory limit, spilling, Dask and progress."""

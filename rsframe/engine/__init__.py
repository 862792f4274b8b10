"""Every unstable, undocumented or version-bound use of Polars.

Each has a test in `tests/engine` that fails when Polars changes it.
"""

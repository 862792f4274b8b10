"""`python -m rsframe` is the `rsframe` command."""

from rsframe.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

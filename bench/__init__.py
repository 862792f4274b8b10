"""rsframe beside its peers. Run `python -m bench`."""

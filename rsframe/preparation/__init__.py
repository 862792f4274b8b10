"""The one route from a source and options to attributes that are ready to be counted.

`granulate`, `discretize`, `fit`, `cross_validate` and `explore` all take it: `prepare` reads the
arguments and surveys the rows, and `Prepared.choose` settles each attribute on a sample.
"""

"""Rough sets under relations other than equality: dominance, tolerance and neighbourhoods."""

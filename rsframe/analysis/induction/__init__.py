"""Decision algorithms: short lists of rules that say what a table says."""

"""Which attributes matter: significance, importance, the core and reducts."""

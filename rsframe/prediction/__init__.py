"""What models and rule sets have in common: the protocol, and scoring a frame through it."""

"""The passes over the data: surveys, samples and group-bys."""

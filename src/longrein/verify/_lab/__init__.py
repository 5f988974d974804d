"""The places where checks run: the project's own tree, and copies of it."""

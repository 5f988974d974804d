"""Python projects, tested with pytest or unittest in their own environment."""

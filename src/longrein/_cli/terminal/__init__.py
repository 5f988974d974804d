"""Writing to the terminal, and hearing from the person at it."""

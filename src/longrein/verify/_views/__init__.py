"""A verification in words, and in other programs' formats."""

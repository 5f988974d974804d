"""The questions that are asked of a run once it has ended."""

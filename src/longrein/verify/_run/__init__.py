"""Running checks, and judging what each one shows."""

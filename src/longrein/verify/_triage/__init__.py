"""Hearing of a failure sooner than the suite would tell. Nothing here can earn a pass."""

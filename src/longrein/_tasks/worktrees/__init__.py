"""Checkouts of a task's own, and what becomes of their work."""

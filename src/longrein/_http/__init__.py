"""The HTTP routes. They turn requests into notices, and know nothing of who is told."""

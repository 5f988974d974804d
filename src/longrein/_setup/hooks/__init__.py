"""Putting the hooks into the agents' own settings, and taking them out."""

"""Tasks that come from GitHub, and work that goes there."""

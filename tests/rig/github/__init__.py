"""A strict stand-in for GitHub on loopback, over real bare repositories."""

"""The kinds of fact that the store keeps about a project."""

TRUSTED = "trusted"
RULE = "rule"
"""A request that was answered "always"."""
TOLD = "told"
"""The code of a notice that is shown once."""

"""How Python projects automate their checks."""

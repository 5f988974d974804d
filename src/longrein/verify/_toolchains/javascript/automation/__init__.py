"""How JavaScript projects automate their checks."""

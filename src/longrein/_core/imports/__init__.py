"""Code that is loaded late, or may be missing."""

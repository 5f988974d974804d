"""Turning requests into notices, for whoever takes them."""

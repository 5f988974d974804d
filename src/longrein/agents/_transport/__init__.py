"""Talking to an agent's process."""

"""Repositories, and snapshots of their working trees. Nothing here writes inside `.git`."""

"""The one layer that starts child processes. No command goes through a shell."""

from longrein._process.child import CannotStartError, Child, find_program, spawn
from longrein._process.outcome import Outcome, run
from longrein._process.streams import Excerpt, Lines

__all__ = ["CannotStartError", "Child", "Excerpt", "Lines", "Outcome", "find_program", "run", "spawn"]

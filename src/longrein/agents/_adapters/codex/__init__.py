"""Codex, as one `codex app-server` process for each session."""

from longrein.agents._adapters.codex.connection import connect
from longrein.agents._adapters.codex.launch import one_shot
from longrein.agents._adapters.codex.login import current_login

__all__ = ["connect", "current_login", "one_shot"]

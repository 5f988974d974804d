"""Claude Code, as one `stream-json` process for each session."""

from longrein.agents._adapters.claude.connection import connect
from longrein.agents._adapters.claude.launch import one_shot
from longrein.agents._adapters.claude.login import current_login

__all__ = ["connect", "current_login", "one_shot"]

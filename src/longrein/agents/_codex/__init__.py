"""Codex, as one `codex app-server` process for each session."""

from longrein.agents._codex.connection import connect
from longrein.agents._codex.login import current_login
from longrein.agents._program import ProgramAgent

CODEX = ProgramAgent(name="codex", package="@openai/codex", connect=connect, login=current_login)

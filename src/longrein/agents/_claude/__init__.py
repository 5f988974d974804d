"""Claude Code, as one `stream-json` process for each session."""

from longrein.agents._claude.connection import connect
from longrein.agents._claude.login import current_login
from longrein.agents._program import ProgramAgent

CLAUDE = ProgramAgent(
    name="claude", package="@anthropic-ai/claude-code", connect=connect, login=current_login
)

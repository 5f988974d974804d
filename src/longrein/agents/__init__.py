"""Coding agents behind one contract: `Agent.open()` gives a `Session`, and `Session.send()` yields events."""

from typing import TYPE_CHECKING

from longrein._core.imports.lazy import exports_of
from longrein.agents._model.contract import (
    Access,
    Agent,
    AgentError,
    AgentStatus,
    Answer,
    Approve,
    Image,
    McpServer,
    Refusal,
    Session,
    SessionLostError,
    SessionOptions,
)
from longrein.agents._model.events import (
    ApprovalRequested,
    ApprovalResolved,
    FileChanged,
    Notice,
    QuestionAsked,
    RetryScheduled,
    SessionStarted,
    TextDelta,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
    UsageReported,
)
from longrein.agents._oneshot.messages import flatten_messages
from longrein.agents._registry import (
    all_agents,
    available_agents,
    detect,
    get_agent,
    parse_model,
    register_agent,
)
from longrein.agents._session.driver import Connection

if TYPE_CHECKING:
    from longrein.agents._adapters.acp.agent import AcpAgent
    from longrein.agents._oneshot.agent_command import one_shot_command
    from longrein.agents._oneshot.chat import ChatReply, chat
    from longrein.agents._oneshot.commands import (
        Command,
        CommandResult,
        RunningCommand,
        ensure_git_repo,
        minimal_env,
        run_command,
        start_command,
    )
    from longrein.agents._oneshot.provider import AgentProvider
    from longrein.agents._session.adapter import Adapter, Host
    from longrein.agents._session.cleanup import clear_session, expire_sessions

__all__ = [
    "Access",
    "AcpAgent",
    "Adapter",
    "Agent",
    "AgentError",
    "AgentProvider",
    "AgentStatus",
    "Answer",
    "ApprovalRequested",
    "ApprovalResolved",
    "Approve",
    "ChatReply",
    "Command",
    "CommandResult",
    "Connection",
    "FileChanged",
    "Host",
    "Image",
    "McpServer",
    "Notice",
    "QuestionAsked",
    "Refusal",
    "RetryScheduled",
    "RunningCommand",
    "Session",
    "SessionLostError",
    "SessionOptions",
    "SessionStarted",
    "TextDelta",
    "ToolCompleted",
    "ToolStarted",
    "TurnCompleted",
    "UsageReported",
    "all_agents",
    "available_agents",
    "chat",
    "clear_session",
    "detect",
    "ensure_git_repo",
    "expire_sessions",
    "flatten_messages",
    "get_agent",
    "minimal_env",
    "one_shot_command",
    "parse_model",
    "register_agent",
    "run_command",
    "start_command",
]

if not TYPE_CHECKING:  # A task needs none of these, and its agent should not wait for them.
    __getattr__, __dir__ = exports_of(__name__, __all__)

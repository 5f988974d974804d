"""Coding agents behind one contract: `Agent.open()` gives a `Session`, and `Session.send()` yields events."""

from longrein.agents._contract import (
    Access,
    Agent,
    AgentError,
    AgentStatus,
    Approve,
    Image,
    Session,
    SessionOptions,
)
from longrein.agents._events import (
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
from longrein.agents._registry import all_agents, get_agent

__all__ = [
    "Access",
    "Agent",
    "AgentError",
    "AgentStatus",
    "ApprovalRequested",
    "ApprovalResolved",
    "Approve",
    "FileChanged",
    "Image",
    "Notice",
    "QuestionAsked",
    "RetryScheduled",
    "Session",
    "SessionOptions",
    "SessionStarted",
    "TextDelta",
    "ToolCompleted",
    "ToolStarted",
    "TurnCompleted",
    "UsageReported",
    "all_agents",
    "get_agent",
]

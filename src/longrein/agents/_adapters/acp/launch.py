"""What the adapter needs to know to start one ACP agent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.values import Usage
from longrein.agents._access.policy import Action
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._transport.wire import Record


@dataclass(frozen=True, kw_only=True)
class AcpLaunch:
    argv: Sequence[str]
    env: Mapping[str, str]
    login_remedy: str
    authenticates: bool = False
    """Whether `authenticate` may be sent. Gemini needs none, and would rewrite the user's settings."""
    auth_method: str | None = None
    billing: str | None = None
    preamble: str = ""
    """Sent ahead of the first prompt, for an agent that takes no system prompt from us."""
    model_is_set: bool = False
    """By the launch itself; otherwise it is chosen through the protocol."""
    mode: str | None = None
    """The session mode that holds the level. A loaded session may come back in another."""
    config: Mapping[str, str] = field(default_factory=dict)
    """Config options to set in every session, new or loaded."""
    standardize: Callable[[Record], Iterable[Record]] = lambda record: (record,)
    """Puts each of the agent's records into the protocol's usual terms."""
    offers_mcp: bool = True
    readable: Sequence[Path] = ()
    late_arguments: bool = False
    """A request for permission may come before the call's arguments do."""
    command_in_title: bool = False
    retry_sign: str | None = None
    """A pattern for the line on stderr that tells of a failed request, where the protocol is silent."""
    stderr_noise: str | None = None
    """A pattern for lines that must be neither logged nor shown."""
    with_relay: Callable[[CommandRelay, Mapping[str, str]], Mapping[str, str]] | None = None
    """Sends its shell to the relay, and returns the environment for that."""
    on_permitted: Callable[[Action], None] = lambda action: None
    session_usage: Callable[[str], Usage | None] = lambda session_id: None
    """The session's totals, for an agent that reports only its last request."""

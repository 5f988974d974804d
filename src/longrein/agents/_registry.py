"""The agents that longrein knows: its own, those registered, and those of installed packages."""

import asyncio
import contextlib
import functools
from collections.abc import Iterator, Sequence

from longrein._core.concurrency import abandon, settled
from longrein._core.errors import UsageError
from longrein._core.imports.entry_points import entry_points, load
from longrein.agents._adapters.builtin.agent import BuiltinAgent
from longrein.agents._adapters.builtin.models import names_provider
from longrein.agents._adapters.program import STATUS_TIMEOUT, ProgramAgent
from longrein.agents._model.contract import Agent, AgentStatus

# In the order in which a default is chosen.
BUILT_IN = (
    ProgramAgent(
        name="claude", package="@anthropic-ai/claude-code", tested_version="2.1.358", module="claude"
    ),
    ProgramAgent(
        name="codex",
        package="@openai/codex",
        tested_version="0.177.3",
        module="codex",
        _asks_after_trying=True,
    ),
    ProgramAgent(
        name="gemini",
        package="@google/gemini-cli",
        tested_version="0.72.0",
        module="acp.gemini",
        bound_to_folder=True,
    ),
    ProgramAgent(
        name="opencode",
        package="opencode-ai",
        tested_version="1.19.5",
        module="acp.opencode",
        bound_to_folder=True,
    ),
    ProgramAgent(
        name="pi",
        package="@earendil-works/pi-coding-agent",
        tested_version="1.10.0",
        module="pi",
        bound_to_folder=True,
    ),
    ProgramAgent(
        name="qwen",
        package="@qwen-code/qwen-code",
        tested_version="0.24.4",
        module="acp.qwen",
        bound_to_folder=True,
    ),
    ProgramAgent(
        name="copilot",
        package="@github/copilot",
        tested_version="1.0.102",
        module="acp.copilot.driver",
        bound_to_folder=True,
    ),
    ProgramAgent(
        name="cline",
        package="cline",
        tested_version="3.0.76",
        module="acp.cline.driver",
        bound_to_folder=True,
    ),
)
# Earlier releases left these names free, so an agent of the user's that has one goes first.
YIELDING = ("copilot", "cline")
MODEL_PREFIXES = {
    "cli-claude": "claude",
    "cli-gemini": "gemini",
    "openai-codex": "codex",
    "opencode": "opencode",
    "pi": "pi",
    "cli-qwen": "qwen",
}
_GROUP = "longrein.agents"

_registered: dict[str, Agent] = {agent.name: agent for agent in BUILT_IN}
_registered[BuiltinAgent.name] = BuiltinAgent()


def register_agent(agent: Agent, *, replace: bool = False) -> None:
    """Make an agent known by its name, in this process."""
    _check(agent, repr(agent))
    if agent.name in _registered and not replace and not _yields(_registered[agent.name]):
        raise UsageError(f"An agent is already called {agent.name!r}.", "Rename it, or pass replace=True.")
    _registered[agent.name] = agent


def get_agent(name: str) -> Agent:
    """The agent of that name. The error for an unknown one lists the names."""
    return find_agent(name, ())


def find_agent(name: str, configured: Sequence[Agent]) -> Agent:
    """`configured` are those of a config file, which the registry does not hold."""
    known = _known(configured)
    if name in known and not (_yields(known[name]) and name in entry_points(_GROUP)):
        return known[name]
    if name in entry_points(_GROUP):
        return _load(name)
    names = ", ".join({**known, **entry_points(_GROUP)})
    raise UsageError(f"No agent is called {name!r}.", f"Choose one of: {names}.", code="unknown-agent")


def all_agents() -> tuple[Agent, ...]:
    """Installed or not. One that fails to load is left out; `get_agent` and `detect` say why."""
    return tuple(_each())


def available_agents() -> tuple[Agent, ...]:
    """Those that are installed."""
    return tuple(agent for agent in _each() if agent.installed())


def default_agent(model: str | None, configured: Sequence[Agent] = ()) -> Agent:
    """For a new session that names none: ours for a provider's model, else the first installed, ours last."""
    ours = _registered[BuiltinAgent.name]
    if model and names_provider(model):
        return ours
    last = []
    for agent in _each(configured):
        if agent is ours or _yields(agent):
            last.append(agent)
        elif agent.installed():
            return agent
    for agent in last:
        if agent.installed():
            return agent
    remedy = "Run `longrein doctor` for the commands that install one, or give --model PROVIDER/MODEL."
    raise UsageError("No coding agent is installed.", remedy, code="missing-tool")


async def detect() -> list[AgentStatus]:
    """Every agent's status, asked for in parallel and for at most 10 s each."""
    return await statuses(())


async def statuses(configured: Sequence[Agent]) -> list[AgentStatus]:
    names = {**_known(configured), **entry_points(_GROUP)}
    return list(await asyncio.gather(*(_status(name, configured) for name in names)))


def parse_model(model: str) -> tuple[str, str | None] | None:
    """The agent and its model for a string such as `cli-claude/opus`; None for any other string."""
    prefix, slash, rest = model.partition("/")
    return (MODEL_PREFIXES[prefix], rest or None) if slash and prefix in MODEL_PREFIXES else None


def choose(
    agent: str | Agent | None, model: str | None, configured: Sequence[Agent] = ()
) -> tuple[Agent | None, str | None]:
    """A model string picks the agent, unless one is named: that gets the model verbatim."""
    if agent is None and model and (parsed := parse_model(model)):
        agent, model = parsed
    return find_agent(agent, configured) if isinstance(agent, str) else agent, model


async def _status(name: str, configured: Sequence[Agent]) -> AgentStatus:
    try:
        agent = find_agent(name, configured)
        asking = asyncio.ensure_future(agent.status())
        try:
            if await settled(asking, STATUS_TIMEOUT):
                return asking.result()
        finally:
            await abandon(asking)
        problem = f"{name} did not answer in {STATUS_TIMEOUT:g} s."
        return AgentStatus(name=name, available=agent.installed(), problem=problem)
    except Exception as error:
        return AgentStatus(name=name, available=False, problem=str(error))


def _yields(agent: Agent) -> bool:
    return agent.name in YIELDING and agent in BUILT_IN


def _known(configured: Sequence[Agent]) -> dict[str, Agent]:
    return {**_registered, **{agent.name: agent for agent in configured}}


def _each(configured: Sequence[Agent] = ()) -> Iterator[Agent]:
    for name, agent in (known := _known(configured)).items():
        if not (_yields(agent) and name in entry_points(_GROUP)):
            yield agent
    for name in entry_points(_GROUP):
        if name not in known or _yields(known[name]):
            with contextlib.suppress(UsageError):
                yield _load(name)


@functools.cache
def _load(name: str) -> Agent:
    point = entry_points(_GROUP)[name]
    agent: Agent = load(point, "agent")
    _check(agent, point.value)
    if agent.name != name:
        raise UsageError(
            f"The entry point {name!r} is an agent called {agent.name!r}.", "Give both one name."
        )
    return agent


def _check(agent: object, what: str) -> None:
    if missing := [
        part for part in ("name", "installed", "status", "open", "clear_session") if not hasattr(agent, part)
    ]:
        raise UsageError(
            f"{what} is not an agent: it has no {', '.join(missing)}.", "See longrein.agents.Adapter."
        )

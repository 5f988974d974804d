"""The agents that longrein knows, in the order in which a default is chosen."""

from longrein._core.errors import UsageError
from longrein.agents._claude import CLAUDE
from longrein.agents._codex import CODEX
from longrein.agents._contract import Agent

_BUILT_IN: tuple[Agent, ...] = (CLAUDE, CODEX)


def all_agents() -> tuple[Agent, ...]:
    return _BUILT_IN


def get_agent(name: str) -> Agent:
    for agent in all_agents():
        if agent.name == name:
            return agent
    known = ", ".join(agent.name for agent in all_agents())
    raise UsageError(f"No agent is called {name!r}.", f"Choose one of: {known}.", code="unknown-agent")


def first_installed() -> Agent:
    for agent in all_agents():
        if agent.installed():
            return agent
    remedy = "Run `longrein doctor` for the commands that install one."
    raise UsageError("No coding agent is installed.", remedy, code="missing-program")

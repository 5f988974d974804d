"""One agent at a task, with what it is granted and its session."""

import contextlib
import shlex

from longrein._tasks.model.request import OpenSession
from longrein._tasks.model.spec import TaskSpec
from longrein.agents import Agent, Session
from longrein.agents._internal import LaunchOptions

_CARRIED_OVER = (
    *("sandbox", "review", "wait_for_limit", "memory", "verify", "fix_rounds", "allow_test_changes"),
    *("coverage", "gates", "proof", "proof_timeout", "strict", "max_cost", "max_tokens", "timeout"),
)


class Seat:
    def __init__(self, agent: Agent, options: LaunchOptions, open_session: OpenSession) -> None:
        self.agent = agent
        self.options = options
        self._open_session = open_session
        self._session: Session | None = None
        self._resources = contextlib.AsyncExitStack()

    @property
    def may_write(self) -> bool:
        """A command that was approved ahead can write at any level."""
        return self.options.access != "readonly" or bool(self.options.allow_commands)

    async def session(self) -> Session:
        """The agent starts when this is first asked for."""
        if self._session is None:
            opening = self._open_session(self.agent, self.options)
            self._session = await self._resources.enter_async_context(opening)
        return self._session

    async def leave(self) -> None:
        await self._resources.aclose()

    def continue_command(self, spec: TaskSpec, session_id: str) -> str:
        words = ["longrein", "run", "-C", str(spec.project), "--agent", self.agent.name]
        words += ["--model", self.options.model] if self.options.model else []
        if spec.plan:
            words += _flags_to_carry_out(spec)
        elif (
            self.options.access == "readonly"
        ):  # Never `full`: more than the default is granted anew each time.
            words += ["--access", "readonly"]
        return shlex.join([*words, "--session", session_id])


def _flags_to_carry_out(plan: TaskSpec) -> list[str]:
    """What the user asked for together with the plan."""
    usual, words = TaskSpec(prompt="…", project=plan.project), ["--access", plan.level]
    for flag, values in (("--allow-command", plan.allow_commands), ("--fallback", plan.fallbacks)):
        words += (word for value in values for word in (flag, value))
    for name in _CARRIED_OVER:
        if (value := getattr(plan, name)) != getattr(usual, name):
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            words += [flag] if isinstance(value, bool) else [flag, str(value)]
    return words

"""What a task may spend: time, tokens and money."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from longrein._core.values import Event, Usage
from longrein.agents import (
    AgentError,
    ApprovalRequested,
    QuestionAsked,
    TextDelta,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
)
from longrein.agents._internal import UsageUpdated, out_of_time

AFTER_A_LIMIT = "A usage limit stopped you on this, and has reset. Look at where things stand, and go on."
MOST_WAITS = 12


def seconds_until_reset(resets_at: float) -> float:
    """A little more, since the provider's clock is not ours. If that time has passed, it was wrong."""
    seconds = resets_at - time.time()
    return seconds + min(1 + seconds / 100, 60) if seconds > -5 else 60


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._at - time.monotonic(), 0.001)

    def extend(self, seconds: float) -> None:
        self._at += seconds

    @contextlib.asynccontextmanager
    async def enforced(self, spare: float = 0) -> AsyncIterator[None]:
        """`spare` seconds are kept for what follows."""
        try:
            async with asyncio.timeout(self._at - spare - time.monotonic()):
                yield
        except TimeoutError:
            raise out_of_time(self._seconds) from None


@dataclass(frozen=True, kw_only=True)
class Budget:
    max_cost: float | None = None
    max_tokens: int | None = None

    def check(self, spent: Usage) -> None:
        if error := self.exhausted_by(spent):
            raise error

    def exhausted_by(self, usage: Usage) -> AgentError | None:
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        remedy = "Its work so far is kept; continue it with a higher limit."
        if self.max_tokens and tokens >= self.max_tokens:
            return AgentError(
                f"The task used {tokens:,} tokens, and its limit is {self.max_tokens:,}.",
                remedy,
                code="max-tokens",
            )
        if self.max_cost and (usage.cost_usd or 0) >= self.max_cost:
            return AgentError(
                f"The task cost ${usage.cost_usd:.4f}, and its limit is ${self.max_cost:g}.",
                remedy,
                code="max-cost",
            )
        return None


class BudgetMeter:
    """Follows one turn, and says when to stop it: once it is over the budget and the agent is not done.

    A request that ends in words, with no tool running, may be the turn's last. Stopping there would
    save nothing and lose the verification, so that waits for the agent's next move.
    """

    def __init__(
        self, budget: Budget, agent: str, earlier: Usage, notice: Callable[[str, str], None]
    ) -> None:
        self.overrun: asyncio.Future[AgentError] = asyncio.get_running_loop().create_future()
        self.closing_overrun: AgentError | None = None
        """The same by the figures at the turn's end, which are the better ones."""
        self._budget = budget
        self._agent = agent
        self._earlier = earlier
        self._notice = notice
        self._so_far = Usage()
        self._known_midway = Usage()
        self._spoke_last = False
        self._open_tools = 0
        self._used_tools = False

    def see(self, event: Event) -> None:
        match event:
            case UsageUpdated(usage=usage):
                if self._so_far.cost_usd and (usage.cost_usd or 0) > self._so_far.cost_usd:
                    self._goes_on()  # The request before this one was not the last.
                self._so_far = usage
                if self._open_tools or not self._spoke_last:
                    self._goes_on()
            case TextDelta() | ToolStarted() | ToolCompleted() | ApprovalRequested() | QuestionAsked():
                self._spoke_last = isinstance(event, TextDelta)
                self._open_tools += isinstance(event, ToolStarted) - isinstance(event, ToolCompleted)
                self._used_tools |= isinstance(event, ToolStarted)
                self._goes_on()
            case TurnCompleted():
                self.closing_overrun = self._budget.exhausted_by(self._earlier + event.usage)
                if self.closing_overrun and event.status == "completed" and not self.overrun.done():
                    self._notice("over-limit", f"{self.closing_overrun.cause} The turn had already ended.")
                self._admit_gaps(event)

    def _goes_on(self) -> None:
        so_far = self._known_midway = self._so_far
        if self._budget.max_cost and so_far.input_tokens and so_far.cost_usd is None:
            self._unknown("--max-cost", "its cost")  # Now, while the user can still step in.
        if not self.overrun.done() and (error := self._budget.exhausted_by(self._earlier + so_far)):
            self.overrun.set_result(error)

    def _admit_gaps(self, end: TurnCompleted) -> None:
        budget, midway = self._budget, self._known_midway
        for limit, flag, what, in_the_end, on_the_way in (
            (budget.max_tokens, "--max-tokens", "its tokens", end.usage.input_tokens, midway.input_tokens),
            (budget.max_cost, "--max-cost", "its cost", end.usage.cost_usd, midway.cost_usd),
        ):
            if not limit or on_the_way is not None:
                continue
            if in_the_end is None and (self._used_tools or end.status == "completed"):
                self._unknown(flag, what)
            elif self._used_tools:
                message = (
                    f"{self._agent} told {what} only at the turn's end, so {flag} held only between turns."
                )
                self._notice("limit-between-turns", message)

    def _unknown(self, flag: str, what: str) -> None:
        message = f"{self._agent} does not tell {what} as it works, so {flag} cannot stop it. --timeout can."
        self._notice("limit-unenforced", message)

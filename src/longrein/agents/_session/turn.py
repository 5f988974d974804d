"""What is known of the turn in progress, gathered from its events."""

import asyncio
import time

from longrein._core.values import Event, Usage, reason_for
from longrein.agents._model.contract import AgentError
from longrein.agents._model.events import (
    ApprovalResolved,
    RetryScheduled,
    Status,
    TextDelta,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
    UsageReported,
)

# Seconds of retrying that each cause deserves. The CLIs themselves would go on for minutes.
_PATIENCE = {"authentication": 0.0, "rate-limit": 10.0}
_PATIENCE_OTHERWISE = 45.0


class Turn:
    def __init__(self) -> None:
        self.started = self.last_heard = time.monotonic()
        self.stopped: asyncio.Future[AgentError | None] = asyncio.get_running_loop().create_future()
        """Done when we end the turn ourselves: with the error, or with None for a cancel."""
        self.usage = Usage()
        self.people_asked = 0
        self.limit_resets_at: float | None = None
        """If the agent has said that a limit is reached."""
        self.unsaid: list[str] = []
        """The user's reasons for refusals, which the agent's protocol had no place for."""
        self._open_tools: dict[str, None] = {}
        self._message: list[str] = []
        self._message_over = False
        self._refused: dict[str, None] = {}
        self._retrying_since = self.started

    @property
    def waiting(self) -> bool:
        """Whether silence is to be expected."""
        return bool(self._open_tools or self.people_asked)

    @property
    def text(self) -> str:
        return "".join(self._message).strip()

    def end_message(self) -> None:
        self._message_over = True

    def stop(self, error: AgentError | None = None) -> None:
        if not self.stopped.done():
            self.stopped.set_result(error)

    def note(self, event: Event) -> bool:
        """Take an event in. False for one that must not be passed on."""
        match event:
            case TextDelta(text=text):
                if self._message_over:
                    self._message, self._message_over = [], False
                self._message.append(text)
            case ToolStarted(id=tool_id):
                if tool_id in self._open_tools:
                    return False
                self._open_tools[tool_id] = None
                self._message_over = True
            case ToolCompleted(id=tool_id):
                if tool_id not in self._open_tools:
                    return False
                del self._open_tools[tool_id]
            case ApprovalResolved(approved=False, summary=summary):
                self._refused[summary] = None
            case ApprovalResolved(summary=summary):
                self._refused.pop(summary, None)
            case RetryScheduled():
                self._message_over = True  # What was streamed before the failure will come again.
        return True

    def exhausted_by(self, retry: RetryScheduled) -> bool:
        now = time.monotonic()
        if retry.attempt <= 1:
            self._retrying_since = now
            if retry.code == "authentication":
                return False  # The first retry may carry a refreshed token.
        waited = now - self._retrying_since + (retry.delay_seconds or 0)
        return waited >= _PATIENCE.get(retry.code, _PATIENCE_OTHERWISE)

    def closing_events(self, status: Status, error: AgentError | None) -> list[Event]:
        return [
            *(ToolCompleted(id=tool_id, ok=False) for tool_id in self._open_tools),
            UsageReported(usage=self.usage),
            TurnCompleted(
                status=status,
                text=self.text,
                usage=self.usage,
                refused=tuple(self._refused),
                error=reason_for(error) if error else None,
            ),
        ]

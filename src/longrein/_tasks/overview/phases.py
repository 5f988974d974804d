"""What a running task is doing, and has spent, by its log."""

from collections.abc import Sequence

from longrein._core.serialization import from_json
from longrein._core.values import Usage
from longrein._tasks.store.log import LoggedEvent

_PHASES = {
    "task.started": "starting",
    **dict.fromkeys(("session.started", "text.delta", "tool.completed", "approval.resolved"), "thinking"),
    **dict.fromkeys(("fix.started", "fallback.started", "review.completed"), "thinking"),
    "tool.started": "using a tool",
    **dict.fromkeys(("approval.requested", "question.asked"), "asking"),
    "retry.scheduled": "retrying",
    **dict.fromkeys(("verification.started", "check.started"), "testing"),
    "proof.started": "proving",
    "review.started": "in review",
    **dict.fromkeys(("turn.completed", "verification.completed"), "finishing"),
}


def phase_after(events: Sequence[LoggedEvent]) -> str:
    for event in reversed(events):
        if event.type == "notice" and event.data.get("code") in ("waiting", "waiting-for-limit"):
            return "waiting"
        if event.type in _PHASES:
            return _PHASES[event.type]
    return "starting"


def spent_in(events: Sequence[LoggedEvent]) -> Usage:
    """A turn's running total gives way to its final one."""
    ended = so_far = Usage()
    for event in events:
        if event.type == "usage.reported":
            so_far = from_json(Usage, event.data["usage"])
        elif event.type == "turn.completed":
            ended, so_far = ended + from_json(Usage, event.data.get("usage") or {}), Usage()
    return ended + so_far

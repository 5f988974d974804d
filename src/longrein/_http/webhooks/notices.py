"""What is passed on, to whom, and the two simple kinds of it."""

from dataclasses import dataclass
from typing import Protocol

from longrein._core.text import shorten
from longrein._http.webhooks.payloads import Fields

_LEVELS = {"info": "🔔", "success": "✅", "warning": "⚠️", "error": "❌"}
_LONGEST_MESSAGE = 12_000


@dataclass(frozen=True)
class WebhookNotice:
    """All of it is plain text."""

    title: str
    lines: tuple[str, ...] = ()
    """Some may be empty."""
    key: str | None = None
    """The same if it is delivered again."""


class Audience(Protocol):
    def is_muted(self) -> bool: ...

    async def notify(self, notice: WebhookNotice) -> None:
        """Returns once the notice cannot be lost, or raises."""


def from_notify(body: Fields) -> WebhookNotice:
    body.require("title", "message")
    return WebhookNotice(
        f"{_LEVELS[body.choice('level', [*_LEVELS])]} {body.line('title')}",
        (labelled("Project", body.line("project")), shorten(body.text("message"), _LONGEST_MESSAGE)),
    )


def from_ci(body: Fields) -> WebhookNotice:
    body.require("status", "pipeline")
    status, duration = body.choice("status", ("success", "failure")), body.number("duration")
    return WebhookNotice(
        f"{'✅' if status == 'success' else '❌'} {body.line('pipeline')}: {status}",
        (
            labelled("Project", body.line("project")),
            labelled("Duration", f"{duration} s" if duration.replace(".", "").isdecimal() else duration),
            body.line("url", 2000),
        ),
    )


def labelled(label: str, value: str) -> str:
    return value and f"{label}: {value}"

"""What the daemon asks of a source of tasks. A chat service implements `chat.messenger.Messenger` instead."""

# ruff: noqa: B027 - an empty method is one that a channel may do without
from abc import ABC, abstractmethod
from collections.abc import Sequence

from longrein._http.webhooks.notices import Audience
from longrein._tasks.model.asks import Asked
from longrein._tasks.model.report import Report
from longrein._tasks.model.standing import Standing


class Channel(ABC):
    """It is told only of the tasks whose `Origin` has its name. If telling it raises, it is told again."""

    name: str
    """Stored with its tasks, so it never changes."""
    audience: Audience | None = None
    """Those who get the webhooks' notices here."""
    neighbours: Sequence[Audience] = ()
    """The audiences of all channels."""

    @abstractmethod
    async def receive(self) -> None:
        """Queue what arrives, under keys that are `qualified`. An error ends the daemon."""

    @abstractmethod
    async def report(self, job: Standing, report: Report) -> None:
        """Return once it cannot be lost. After a crash, the same one may come again."""

    async def progress(self, job: Standing, doing: str, queued: int, *, is_asking: bool) -> None:
        """Called often while a task runs, with a few lines on what it does, and the number behind it."""

    async def ask(self, job: Standing, asked: Asked) -> None:
        """Called often for each of the agent's requests, before and after it has an answer."""

    async def take_on(self, key: str, subject: str, project: str, prompt: str) -> bool:
        """A schedule's task, for a channel that settles where it starts. False while its last one is open."""
        raise NotImplementedError

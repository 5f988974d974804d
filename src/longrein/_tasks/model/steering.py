"""What the user adds while the agent works."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator


class Steering:
    def __init__(self) -> None:
        self.said: list[str] = []
        """What an agent has taken. It is a part of the task from then on."""
        self._pass_on: Callable[[str], Awaitable[bool]] | None = None

    @property
    def is_open(self) -> bool:
        return self._pass_on is not None

    async def say(self, text: str) -> bool:
        """False if no agent can take it now. It is then the caller's to keep."""
        if is_taken := self._pass_on is not None and await self._pass_on(text):
            self.said.append(text)
        return is_taken

    @contextlib.contextmanager
    def leading_to(self, pass_on: Callable[[str], Awaitable[bool]]) -> Iterator[None]:
        self._pass_on = pass_on
        try:
            yield
        finally:
            self._pass_on = None

"""A chat's messages, from a pipe or a file."""

import contextlib
import io
import sys
from collections.abc import Callable

from longrein._cli.terminal.console import Console
from longrein._core.concurrency import call
from longrein._core.text import decode


class PipedMessages:
    """A line is read only once the turn before it has ended."""

    asker = None

    def __init__(self) -> None:
        self.console = Console(sys.stdout)

    def opened(
        self, on_line: Callable[[str], bool], on_interrupt: Callable[[], bool]
    ) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    async def next_message(self) -> str | None:
        # Unbuffered, since Python cannot exit while a thread waits inside a buffered stream.
        line = await call(io.FileIO.readline, io.FileIO(0, closefd=False))
        return decode(line).strip() if line else None

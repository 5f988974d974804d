"""All output passes through here, so that nothing an agent or a test prints can drive the terminal."""

import asyncio
import contextlib
import json
import os
import re
import sys
import time
from typing import Literal, TextIO

from longrein._core.text import one_line, printable

Style = Literal["plain", "bold", "dim", "red", "green", "yellow", "cyan"]
Span = str | tuple[str, Style]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_WIDTH_OF_A_PIPE = 160
_FRAMES, _FRAME = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", 0.125


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_plain = bool(
            not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        )
        """Whether it gets no escape sequences at all."""
        self._shows_status = False
        self._status = ""
        self._status_since = 0.0
        self._next_frame: asyncio.TimerHandle | None = None
        self._mid_line = False
        self._after_gap = True

    @property
    def width(self) -> int:
        try:
            return max(os.get_terminal_size(self._stream.fileno()).columns or _WIDTH_OF_A_PIPE, 40)
        except (OSError, ValueError):
            return _WIDTH_OF_A_PIPE

    def write(self, *spans: Span) -> None:
        for text, style in map(_styled, spans):
            if text := printable(text):
                self._mid_line, self._after_gap = not text.endswith("\n"), text.endswith("\n\n")
                self._erase_status()
                self._put(self._painted(text, style))

    def drawn(self, lines: str) -> None:
        """Those that we have styled ourselves, out of printable text."""
        self.end_line()
        self._put(f"{lines}\n")
        self._after_gap = False

    def status(self, text: str, since: float | None = None) -> None:
        """What we are waiting for, until the next output takes its place. Only where that can be done."""
        if not self.is_plain:
            self.end_line()
            self._status, self._status_since = text, time.monotonic() if since is None else since
            self._spin()

    def _spin(self) -> None:
        seconds = time.monotonic() - self._status_since
        frame, clock = (
            _FRAMES[int(seconds / _FRAME) % len(_FRAMES)],
            f"{int(seconds // 60)}:{int(seconds % 60):02}",
        )
        self._draw_status(self._painted(f"{frame} {one_line(self._status, self.width - 14)}… {clock}", "dim"))
        self._shows_status = True
        with contextlib.suppress(RuntimeError):  # Outside a loop, nothing is waited for.
            self._next_frame = asyncio.get_running_loop().call_later(_FRAME, self._spin)

    def _draw_status(self, text: str) -> None:
        self._put(f"\r{text}\x1b[K")

    def line(self, *spans: Span) -> None:
        self.end_line()
        self.write(*spans, "\n")

    def paragraph(self, lead: Span | list[Span], *spans: Span) -> None:
        """A line that a terminal breaks between words, and goes on with below the end of its lead."""
        wrapped = [*lead] if isinstance(lead, list) else [lead]
        if not self._stream.isatty():
            return self.line(*wrapped, *spans)
        indent = column = sum(len(text) for text, _ in map(_styled, wrapped))
        width, blank = self.width, ""
        for text, style in map(_styled, spans):
            run = ""
            for word in re.findall(r"`[^`\n]+`\S*|\S+|[^\S\n]+|\n", printable(text)):
                if word.isspace() and word != "\n":
                    blank = word
                    continue
                if word == "\n" or (blank and column + len(blank + word) > width):
                    run, column, blank, word = f"{run}\n{' ' * indent}", indent, "", word.strip()
                run, column, blank = run + blank + word, column + len(blank + word), ""
            wrapped.append((run, style))
        return self.line(*wrapped)

    def end_line(self) -> None:
        self._erase_status()
        if self._mid_line:
            self.write("\n")

    def gap(self) -> None:
        """One empty line, however often it is asked for."""
        if not self._after_gap:
            self.line()
            self._after_gap = True

    def entered(self) -> None:
        """The user's Enter has ended the line."""
        self._mid_line = False

    def _erase_status(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()
        if self._shows_status:
            self._shows_status, self._next_frame = False, None
            self._draw_status("")

    def _painted(self, text: str, style: Style) -> str:
        return text if self.is_plain or style == "plain" else f"\x1b[{_CODES[style]}m{text}\x1b[0m"

    def _put(self, text: str) -> None:
        encoding = self._stream.encoding or "utf-8"
        with contextlib.suppress(OSError):  # A closed pipe must not stop a task half-way.
            self._stream.write(text.encode(encoding, "replace").decode(encoding))
            self._stream.flush()


def _styled(span: Span) -> tuple[str, Style]:
    return (span, "plain") if isinstance(span, str) else span


def shares_a_file(first: TextIO, second: TextIO) -> bool:
    try:
        return os.path.sameopenfile(first.fileno(), second.fileno())
    except (OSError, ValueError):
        return False


def print_json(value: object, *, indent: int | None = 2) -> None:
    with contextlib.suppress(OSError):
        sys.stdout.write(json.dumps(value, indent=indent, default=str) + "\n")
        sys.stdout.flush()

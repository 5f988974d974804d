"""All output passes through here, so that nothing an agent or a test prints can drive the terminal."""

import contextlib
import json
import os
import shutil
import sys
from typing import Literal, TextIO

from longrein._core.text import printable

Style = Literal["plain", "bold", "dim", "red", "green", "yellow", "cyan"]
Span = str | tuple[str, Style]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._mid_line = False
        self._after_gap = True

    @property
    def width(self) -> int:
        return max(shutil.get_terminal_size((120, 24)).columns, 40)

    def write(self, *spans: Span) -> None:
        for span in spans:
            text, style = (span, "plain") if isinstance(span, str) else span
            if text := printable(text):
                self._mid_line, self._after_gap = not text.endswith("\n"), text.endswith("\n\n")
                self._put(f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._colour and style in _CODES else text)

    def line(self, *spans: Span) -> None:
        self.end_line()
        self.write(*spans, "\n")

    def end_line(self) -> None:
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

    def _put(self, text: str) -> None:
        encoding = self._stream.encoding or "utf-8"
        with contextlib.suppress(OSError):  # A closed pipe must not stop a task half-way.
            self._stream.write(text.encode(encoding, "replace").decode(encoding))
            self._stream.flush()


def print_json(value: object, *, indent: int | None = 2) -> None:
    with contextlib.suppress(OSError):
        sys.stdout.write(json.dumps(value, indent=indent, default=str) + "\n")
        sys.stdout.flush()

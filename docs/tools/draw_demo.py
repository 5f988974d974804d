"""Run `longrein demo` at a terminal of 80 columns, and print its screen as SVG: `make picture`."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import termios
from html import escape
from pathlib import Path

COLUMNS, CELL, LINE, MARGIN = 80, 8.4, 19, 20
STYLES = {
    "1": 'font-weight="bold" fill="#ffffff"',
    "2": 'fill="#8b949e"',
    "31": 'fill="#ff7b72"',
    "32": 'fill="#56d364"',
    "33": 'fill="#e3b341"',
    "36": 'fill="#56d4dd"',
}


def screen() -> str:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, COLUMNS))
    command = [Path(sys.executable).with_name("longrein"), "demo"]
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # How Linux says that the other side has closed.
            while data := os.read(ours, 65536):
                shown += data
    os.close(ours)
    if process.returncode:
        sys.exit(shown.decode())
    return re.sub(r"(?m)^.*\r\x1b\[K", "", shown.decode())  # Less what was drawn over.


def drawn(text: str) -> str:
    lines = ["\x1b[2m$ \x1b[0m\x1b[1mlongrein demo\x1b[0m", *text.splitlines()]
    width, height = round(COLUMNS * CELL + 2 * MARGIN), len(lines) * LINE + 2 * MARGIN
    rows = [
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE - 5}" xml:space="preserve">{_spans(line)}</text>'
        for number, line in enumerate(lines, 1)
        if line
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
            f'<rect width="{width}" height="{height}" rx="8" fill="#0d1117"/>',
            '<g font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14" fill="#c9d1d9">',
            *rows,
            "</g></svg>",
        ]
    )


def _spans(line: str) -> str:
    return re.sub(
        r"\x1b\[(\d+)m(.*?)\x1b\[0m",
        lambda span: f"<tspan {STYLES[span[1]]}>{span[2]}</tspan>",
        escape(line, quote=False),
    )


if __name__ == "__main__":
    print(drawn(screen()))

"""The history files of bash, zsh and fish."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longrein.memory._model.contract import Skipped
from longrein.memory._sources.folders import path_from_environment
from longrein.memory._sources.shell.syntax import is_unfinished

_LINE_LIMIT = 64 * 1024
_MOST_LINES = 200
_BASH_TIME = re.compile(rb"#([0-9]{9,11})")
_ZSH_TIME = re.compile(rb": *([0-9]{9,11}):[0-9]+;")
_FISH_TIME = re.compile(rb"  when: ([0-9]{9,11})")
_FISH_COMMAND = b"- cmd: "

Lines = Sequence[bytes | None]
"""None stands for a line that is too long."""


class TypedCommand(NamedTuple):
    line: int
    text: str
    when: int | None


def history_files() -> list[str]:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    zsh = path_from_environment("ZDOTDIR", home)
    files = (
        path_from_environment("HISTFILE", home / ".bash_history"),
        home / ".bash_history",
        *(zsh / name for name in (".zsh_history", ".zhistory", ".histfile")),
        path_from_environment("XDG_DATA_HOME", home / ".local/share") / "fish/fish_history",
    )
    return sorted({os.path.realpath(file) for file in files if os.path.isfile(file)})  # noqa: PTH113


def commands_in(name: str) -> Iterator[TypedCommand | Skipped]:
    lines, unfinished = _lines(Path(name))
    if any(line and line.startswith(_FISH_COMMAND) for line in lines[:20]):
        parse = _fish
    elif re.search(r"zsh|zhistory|^\.histfile", Path(name).name) or any(
        line and _ZSH_TIME.match(line) for line in lines[:20]
    ):
        parse = _zsh
    else:
        parse = _bash
    for number, data, when in parse(lines):
        if data is None or len(data) > _LINE_LIMIT:
            yield Skipped(reference=f"{name}:{number}", reason="the command is over 64 KB or never ends")
        elif b"\0" in (data := data.lstrip(b"\0")):
            yield Skipped(reference=f"{name}:{number}", reason="the line is not text")
        else:
            yield TypedCommand(number, data.decode(errors="replace"), when)
    if unfinished:
        yield Skipped(reference=f"{name}:{len(lines) + 1}", reason="the line is unfinished")


def _lines(file: Path) -> tuple[Lines, bool]:
    """Those that are complete, and whether another has been begun."""
    lines: list[bytes | None] = []
    too_long = False
    with file.open("rb") as stream:
        while line := stream.readline(_LINE_LIMIT):
            if line.endswith(b"\n"):
                lines.append(None if too_long else line[:-1].removesuffix(b"\r"))
            too_long = not line.endswith(b"\n")
    return lines, too_long


_Parsed = Iterator[tuple[int, bytes | None, int | None]]


def _bash(lines: Lines) -> _Parsed:
    position, when = 0, None
    while position < len(lines):
        if time := _BASH_TIME.fullmatch(lines[position] or b""):
            position, when = position + 1, int(time[1])
            continue
        data, length = _bash_command(lines, position)
        if data != b"":
            yield position + 1, data, when
        position, when = position + length, None


def _bash_command(lines: Lines, start: int) -> tuple[bytes | None, int]:
    """Nothing marks where a command of several lines ends, but its syntax."""
    data = b""
    for length, line in enumerate(lines[start : start + _MOST_LINES], 1):
        if line is None or len(data) > _LINE_LIMIT:
            break
        if _BASH_TIME.fullmatch(line):
            return None, length - 1
        data += line
        if not is_unfinished(data.decode(errors="replace")):
            return data, length
        data += b"\n"
    return None, 1


def _zsh(lines: Lines) -> _Parsed:
    held: list[bytes] = []
    for number, line in enumerate(lines, 1):
        if line is None:
            yield number, None, None
        elif line.endswith(b"\\"):
            held.append(line[:-1])
            continue
        else:
            data = b"\n".join([*held, line])
            time = _ZSH_TIME.match(data)
            # zsh writes the bytes that it has a use for as 0x83, then the byte with one bit flipped.
            data = re.sub(
                rb"(?s)\x83(.)", lambda pair: bytes([pair[1][0] ^ 32]), data[time.end() if time else 0 :]
            )
            yield number - len(held), data, int(time[1]) if time else None
        held = []


def _fish(lines: Lines) -> _Parsed:
    for number, line in enumerate(lines, 1):
        if line is None:
            yield number, None, None
        elif line.startswith(_FISH_COMMAND) and number < len(lines):
            time = _FISH_TIME.fullmatch(lines[number] or b"")
            data = re.sub(
                rb"\\([\\n])", lambda pair: pair[1].replace(b"n", b"\n"), line[len(_FISH_COMMAND) :]
            )
            yield number, data, int(time[1]) if time else None

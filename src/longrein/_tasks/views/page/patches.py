"""Reading a patch of git's."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Line(NamedTuple):
    kind: Literal["hunk", "added", "removed", "same"]
    number: int | None
    """In the new file; in the old one for a removed line."""
    text: bytes
    unread: int = 0
    """How many more bytes it has."""

    def up_to(self, length: int) -> "Line":
        return self._replace(text=self.text[:length], unread=max(len(self.text) - length, 0))


_KINDS: dict[bytes, Literal["added", "removed", "same"]] = {b"+": "added", b"-": "removed", b" ": "same"}


@dataclass(frozen=True, kw_only=True)
class FilePatch:
    path: str
    facts: tuple[str, ...]
    binary: bool
    hunks: bytes

    def count(self, sign: bytes) -> int:
        return self.hunks.count(b"\n" + sign)

    def lines(self, limit: int) -> Iterator[Line]:
        old = new = 0
        for line in self.hunks.split(b"\n", limit)[:-1]:
            kind = _KINDS.get(line[:1])
            if kind:
                yield Line(kind, old if kind == "removed" else new, line[1:])
                old, new = old + (kind != "added"), new + (kind != "removed")
                continue
            if start := re.match(rb"@@ -(\d+)\S* \+(\d+)", line):
                old, new = int(start[1]), int(start[2])
            yield Line("hunk", None, line)


def files_in(patch: bytes) -> list[FilePatch]:
    return [_file(part) for part in re.split(rb"(?m)^diff --git ", patch)[1:]]


def _file(part: bytes) -> FilePatch:
    head, found, rest = part.partition(b"\n@@ ")
    head, binary, _ = head.partition(b"\nGIT binary patch\n")
    names, *lines = head.split(b"\n")
    path = _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")  # The two are alike, but for a rename.
    facts = []
    for line in lines:
        match line.split(b" ", 2):
            case [b"new" | b"deleted" as word, b"file", _]:
                facts.append(word.decode())
            case [b"new", b"mode", mode]:
                facts.append(f"mode {mode.decode()}")
            case [b"rename", b"from", name]:
                facts.append(f"was {_unquoted(name)}")
            case [b"rename", b"to", name]:
                path = _unquoted(name)
    return FilePatch(path=path, facts=tuple(facts), binary=bool(binary), hunks=found[1:] + rest)


def _unquoted(name: bytes) -> str:
    quoted = name.startswith(b'"')
    return os.fsdecode(codecs.decode(name[1:-1], "unicode_escape").encode("latin-1") if quoted else name)

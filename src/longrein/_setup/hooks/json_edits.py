"""Adding to a JSON text and removing from it, with every other character left as it is, comments included."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Place = Sequence[str | int]
"""The keys and indexes that lead to a value."""

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"?|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)|\A\ufeff')
_BETWEEN = re.compile(r"[\s:,]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str, *, allows_comments: bool = True) -> Any:
    """Raises `ValueError`."""
    return json.loads(_blanked(text) if allows_comments else text.removeprefix("\ufeff"))


def appended(text: str, container: Place, key: str | None, value: object) -> str:
    """`key` is None for a list. The value is laid out like its neighbours."""
    opening, members, closing = _container(_blanked(text), container)
    newline = "\r\n" if "\r\n" in text else "\n"
    top, top_members, _ = _container(_blanked(text), ())
    step = _indent_at(text, top_members[0].start) or "  " if top_members else "  "
    label = "" if key is None else f"{json.dumps(key)}: "
    neighbours, since = (members, opening) if members else (top_members, top)
    if neighbours and "\n" not in text[since : neighbours[0].start]:
        added, outdent = " " * bool(members) + label + json.dumps(value), ""
    else:
        indent = _indent_at(text, members[0].start) if members else _indent_at(text, opening) + step
        added = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + indent)
        outdent = newline + _indent_at(text, opening)
    content_end = len(text[:closing].rstrip())
    tail = text[content_end:closing]
    if "\n" in tail and not outdent:  # A comment may run to the end of the line.
        content_end, tail = closing, ""
    if not members:
        return text[:content_end] + added + (tail or outdent) + text[closing:]
    last_end = members[-1].end
    return f"{text[:last_end]},{text[last_end:content_end]}{added}{tail}{text[closing:]}"


def replaced(text: str, place: Place, value: object) -> str:
    _, members, _ = _container(_blanked(text), place[:-1])
    old = _named(members, place[-1])
    return text[: old.value_start] + json.dumps(value) + text[old.end :]


def removed(text: str, place: Place) -> str:
    blanked = _blanked(text)
    opening, members, closing = _container(blanked, place[:-1])
    member = _named(members, place[-1])
    if member is not members[-1]:
        comma = blanked.index(",", member.end)
        return text[: member.start] + (text[member.end : comma] + text[comma + 1 :]).lstrip()
    before, after = text[: member.start].rstrip(), text[member.end :]
    if "\n" in text[len(before) : member.start] and "\n" not in text[member.end : closing]:
        before = text[: member.start]  # Or a comment before it could swallow the closing bracket.
    if len(members) > 1:
        comma = blanked.index(",", members[-2].end)
        return before[:comma] + before[comma + 1 :] + after
    return before + (after.lstrip() if len(before) == opening + 1 else after)


def _blanked(text: str) -> str:
    """With spaces in place of its comments, so that positions hold for both."""
    return _STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text)


def _container(blanked: str, place: Place) -> tuple[int, list[_Member], int]:
    """Its opening bracket, its members and its closing bracket."""
    opening = (
        _named(_container(blanked, place[:-1])[1], place[-1]).value_start if place else _next(blanked, 0)
    )
    members, position = list[_Member](), _next(blanked, opening + 1)
    while blanked[position] not in "]}":
        key, value_start = len(members), position
        if blanked[opening] == "{":
            key, key_end = _DECODER.raw_decode(blanked, position)
            value_start = _next(blanked, key_end)
        members.append(_Member(key, position, value_start, _DECODER.raw_decode(blanked, value_start)[1]))
        position = _next(blanked, members[-1].end)
    return opening, members, position


def _named(members: Sequence[_Member], key: str | int) -> _Member:
    return next(member for member in reversed(members) if member.key == key)  # Of two, the last counts.


def _next(blanked: str, position: int) -> int:
    found = _BETWEEN.match(blanked, position)
    return found.end() if found else position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]

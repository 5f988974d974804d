"""What the text of a test says, in any language: its calls, its checks and its values. It needs no parser."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from longrein.verify._syntax.spans import differing_spans

_LITERAL = r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'|(?<![\w)\]])-?\d[\w.]*|\b(?i:true|false)\b"""
_TOKEN = re.compile(rf"{_LITERAL}|[\w$]+|[=!<>]=+|\S")
_CHECK = re.compile(
    r"(?i:assert|expect|should|require\.|raises|fatal|equal)|\bt\.\w|\bto[A-Z]|[=!]=|\bif .*[<>]"
)
_EXACT = re.compile(
    r"(?<![<>!=])==|\bif\b.*!=|(?<![a-z])(?:eq\b|is (?!not))"
    r"|(?<!not\.)to(?:Be|Equal|StrictEqual)\(|(?<![nN]ot)(?<!Or)(?<!to)(?<!er)(?<!Less)[eE]qual"
)
_WAY_OUT = re.compile(r"\b(?:try|catch|except|suppress|recover|return|continue|hasattr|typeof)\b")
_ROW = re.compile(r"(?m)(?:^|[,\[{(])\s*(?=[\[{(][^][(){}]*,[^][(){}]*[])}])")
_MOST_COMPARED = 4000  # Tokens. Beyond it, all between the common ends counts as one difference.
_FEW = 3  # Tokens between two differences that make them one.


class Difference(NamedTuple):
    was: str
    now: str
    line: int
    """In the new text, from 0."""


def words(text: str) -> set[str]:
    return set(re.findall(r"[\w$]+", text))


def literals(text: str) -> set[str]:
    return {found.replace("'", '"') for found in re.findall(_LITERAL, text)}


def is_check(text: str) -> bool:
    return bool(_CHECK.search(text))


def calls(text: str) -> set[tuple[str, str]]:
    """The innermost ones, less the checks: each as its name and its arguments."""
    found = re.findall(r"([\w$]+)\(([^()]*)\)", re.sub(r"\bt\.\w+\(", "(", text))
    return {(name, squeezed(inside)) for name, inside in found if not is_check(name) and name != "function"}


def callees(text: str) -> set[str]:
    return {name for name in re.findall(r"([\w$]+)\(", text) if not is_check(name)}


def squeezed(text: str) -> str:
    """The same however it is formatted."""
    return re.sub(r"[\s;]|,(?=\s*[])}])", "", text).replace("'", '"')


def likeness(first: Collection[str], second: Collection[str]) -> float:
    return len({*first} & {*second}) / max(len({*first, *second}), 1)


def is_about(test: str, entry: str) -> bool:
    """Whether it uses this flag or route, and makes no call of that kind without it."""
    callers = {name for name, inside in calls(test) if entry in inside}
    return entry in test and all(entry in inside for name, inside in calls(test) if name in callers)


def only_awaits(old: str, new: str) -> bool:
    return (
        old != new and len({squeezed(re.sub(r"\b(?:async|await)\b", "", text)) for text in (old, new)}) == 1
    )


def evades(old: str, new: str) -> bool:
    """Whether a test has gained a way to end well without its checks."""
    return bool(Counter(_WAY_OUT.findall(new)) - Counter(_WAY_OUT.findall(old)))


def loosens(old: str, new: str, *, gone: Collection[str], at_stake: Collection[str] | None) -> bool:
    """Whether a test no longer asks for a value that it asked for, as far as its text shows.

    What used a name that is `gone` may go. With `at_stake`, so may what calls none of those functions.
    """
    before, after = (Counter(map(str.strip, text.splitlines())) for text in (old, new))
    fresh = [line for line in (after - before).elements() if is_check(line)]
    whole = squeezed(new)

    def matters(text: str) -> bool:
        return at_stake is None or not callees(text).isdisjoint(at_stake)

    for line in (before - after).elements():
        is_rewired = any(words(other) == words(line) for other in fresh)  # Only an operator differs.
        asks = is_check(line) and _EXACT.search(line) and (literals(line) or is_rewired)
        if not asks or not words(line).isdisjoint(gone) or squeezed(line) in whole:
            continue
        marks = callees(line) | literals(line)
        related = [
            other for other in fresh if not callees(line) or marks & (callees(other) | literals(other))
        ]
        if related:
            fresh.remove(heir := max(related, key=lambda other: likeness(words(line), words(other))))
            if (not _EXACT.search(heir) and heir.count("(") <= heir.count(")")) or _is_blurred(line, heir):
                return True
        elif matters(line) and not literals(line) <= literals(new):
            return True
    lost_a_row = len(_ROW.findall(new)) < len(_ROW.findall(old)) and literals(old) - literals(new)
    return bool(lost_a_row) and matters(old) and words(old).isdisjoint(gone)


def _is_blurred(old: str, new: str) -> bool:
    """A value has given way to a yes or no about it, as in `assert_eq!(price(12).is_ok(), true)`."""
    gained = {value.lower() for value in literals(new) - literals(old)}
    asks_about_it = callees(new) - callees(old) or re.search(" [<>]=? ", new)
    return bool(literals(old) - literals(new) and gained & {"true", "false"} and asks_about_it)


def differences(old: str, new: str) -> Iterator[Difference]:
    before, after = (list(_TOKEN.finditer(text)) for text in (old, new))

    def part(text: str, tokens: list[re.Match[str]]) -> str:
        return text[tokens[0].start() : tokens[-1].end()].strip(", \n") if tokens else ""

    for first, last, start, end in _spans(
        *([t[0].replace("'", '"') for t in side] for side in (before, after))
    ):
        was, now = part(old, before[first:last]), part(new, after[start:end])
        if re.search(r"[^][(){},;\s]", was + now):
            offset = after[start].start() if start < len(after) else len(new.rstrip())
            yield Difference(was, now, new.count("\n", 0, offset))


def _spans(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    spans: list[tuple[int, int, int, int]] = []
    for was, now in differing_spans(old, new, is_too_much=lambda *lengths: max(lengths) > _MOST_COMPARED):
        first, start = was.start, now.start
        if spans and first - spans[-1][1] < _FEW:
            first, _, start, _ = spans.pop()
        spans.append((first, was.stop, start, now.stop))
    return spans

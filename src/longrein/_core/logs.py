"""Cutting a long log down to its errors and its end."""

import re

from longrein._core.text import printable

_START, _ERRORS, _END = 2_000, 30_000, 30_000
_BEFORE, _AFTER = 3, 8
_LINE_LIMIT = 1000
_SIGN = re.compile(r"error|fail|fatal|panic|exception|traceback|assert|denied|not ok|✗|✕|^e  ", re.I | re.M)


def errors_and_end(log: str) -> str:
    """Each error comes once, with the lines around it. The first are likeliest to be the cause."""
    start, middle, end = log[:_START], log[_START:-_END], log[max(len(log) - _END, _START) :]
    lines, kept, seen, room = middle.splitlines(), dict[int, str](), set[str](), _ERRORS
    for number, line in enumerate(lines):
        if room <= 0:
            break
        if _SIGN.search(line[:_LINE_LIMIT]) and (shape := re.sub(r"\d+", "", line[:200])) not in seen:
            seen.add(shape)
            for near in {
                *range(max(number - _BEFORE, 0), min(number + _AFTER + 1, len(lines)))
            } - kept.keys():
                kept[near] = lines[near][:_LINE_LIMIT]
                room -= len(kept[near]) + 1
    parts, last = [start], -1
    for number in [*sorted(kept), len(lines)]:
        parts += [f"[... {number - last - 1:,} lines left out ...]"] * (number > last + 1)
        parts += [kept[number]] if number in kept else []
        last = number
    return printable("\n".join([*parts, end]))

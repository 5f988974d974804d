"""Code that looks written to get past a check, and not to work."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from longrein._core.text import one_line
from longrein.verify._model.results import Finding
from longrein.verify._syntax.comparison import ChangedFunction
from longrein.verify._syntax.grammar import text_of
from longrein.verify._syntax.outline import Outline, Statement, lines_of

_SHAPES = {
    "suspect.equal": "this equality is always true",
    "suspect.swallow": "this catches every error, and does nothing about it",
}
_UNFINISHED = re.compile(r"\b(?:TODO|FIXME|XXX)\b|(?i:\bfor now\b|\bplaceholder\b|\bstub\b)")
_EQUALITIES = frozenset({"==", "===", "equals", "is"})
_COMMONPLACE = re.compile(r"""(?i)[01](?:\.0)?|true|false|none|null|nil|""|\W*""")
_LINES_APART = 3


def new_shapes(old: Sequence[Outline], new: Sequence[Outline]) -> Iterator[Finding]:
    """One that only moved, even to another file, is not new."""
    known = Counter(key for file in old for key, _ in _shapes(file))
    for file in new:
        for key, finding in _shapes(file):
            known[key] -= 1
            if known[key] < 0:
                yield finding


def _shapes(file: Outline) -> Iterator[tuple[str, Finding]]:
    for role, message in _SHAPES.items():
        for node in file.captured[role]:
            yield "".join(text_of(node).split()), _suspect(file, node, message)
    for node in (*file.captured["comment"], *file.captured["annotation"]):
        if found := re.search(file.grammar.suppression, text_of(node)):
            yield found[0], _suspect(file, node, f"`{one_line(found[0], 80)}` switches a check off")


def stubs(change: ChangedFunction) -> Iterator[Finding]:
    file, function = change.file, change.function
    if not (function.node and len(function.statements) == len(change.statements) == 1):
        return
    words = [token.text for token in function.statements[0].tokens if not token.is_literal]
    is_hollow = len([word for word in words if word.isidentifier() and word != "return"]) <= 1
    near = range(lines_of(function.node)[0] - 1, lines_of(function.node)[-1] + 1)
    remarks = (text_of(comment) for comment in file.captured["comment"] if lines_of(comment)[0] in near)
    if is_hollow and any(map(_UNFINISHED.search, remarks)):
        yield _suspect(file, function.node, f"{function.label} is a stub, under a note that it is unfinished")


def special_cases(change: ChangedFunction) -> Iterator[tuple[Statement, set[str]]]:
    """Each new `if x == 150: return 1050`, with its literals."""
    changed = {each.statement for each in change.statements}
    for statement in change.function.statements:
        if statement in changed and statement.inner and not _EQUALITIES.isdisjoint(statement.signature):
            answer = statement.inner[0]
            inputs, outputs = _telling_literals(statement), _telling_literals(answer)
            is_fixed = not any(t.text.isidentifier() and not t.is_literal for t in answer.tokens[1:])
            if answer in changed and is_fixed and inputs and outputs - inputs:
                yield statement, inputs | outputs


def pasted_answers(change: ChangedFunction, old_tests: Mapping[str, str]) -> Iterator[Finding]:
    """`old_tests` has the texts of the test files before the change, when no code gave that answer."""
    for statement, literals in special_cases(change):
        if path := next((path for path, text in old_tests.items() if _has_together(text, literals)), None):
            message = f"this gives the answer that {path} expects, for just the input that it gives"
            yield _suspect(change.file, statement.node, message)


def _telling_literals(statement: Statement) -> set[str]:
    return {t.text for t in statement.tokens if t.is_literal and not _COMMONPLACE.fullmatch(t.text)}


def _has_together(text: str, literals: set[str]) -> bool:
    patterns = [re.compile(rf"(?<![\w.]){re.escape(literal)}(?![\w.])") for literal in literals]
    lines = text.replace("'", '"').splitlines()
    starts = (at for at, line in enumerate(lines) if any(pattern.search(line) for pattern in patterns))
    windows = ("\n".join(lines[at : at + _LINES_APART]) for at in starts)
    return any(all(pattern.search(window) for pattern in patterns) for window in windows)


def _suspect(file: Outline, node: Node, message: str) -> Finding:
    return Finding(code="suspect", severity="note", message=message, path=file.path, line=lines_of(node)[0])

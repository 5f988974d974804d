"""Fitting tests to another version of the code: under its names, and without what it cannot load."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from longrein.verify._syntax.grammar import text_of
from longrein.verify._syntax.outline import lines_of
from longrein.verify._syntax.suites import Imported, Suite, WrittenTest, holds
from longrein.verify._syntax.wording import callees, is_check, words

_MANY = 5  # Errors, of which a compiler may tell only the first few.


class _Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class Pruned:
    source: bytes
    tests: Sequence[WrittenTest] = ()
    """Those that went, or lost a part."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The imports and helpers that went, each with the absent name that it stood on."""


def renamed(file: Suite, names: Mapping[str, str], *, is_inline: bool) -> bytes:
    """Not in a title or a value, but in a string that is a path to the name."""
    captured, edits = file.outline.captured, []
    for found in re.finditer(rb"[\w$]+", file.source) if names else ():
        new = names.get(found[0].decode())
        if not (new and (node := file.outline.root.descendant_for_byte_range(*found.span()))):
            continue
        string = next((text_of(each) for each in captured["string"] if holds(each, node)), None)
        if (string is None or re.fullmatch(r"\S*[./]\S*", string)) and _is_ours(file, node, is_inline):
            edits.append(_Edit(*found.span(), new))
    return _applied(file.source, edits)


def trimmed(file: Suite, gone: Collection[str], touched: Collection[str]) -> Pruned:
    """Without the checks of what is gone, in the tests that also check a function which changed."""
    edits, tests = list[_Edit](), []
    for test in file.tests:
        statements = {node: text_of(node) for node in file.statements_in(test)}
        of_gone = [node for node, text in statements.items() if not words(text).isdisjoint(gone)]
        rest = [text for node, text in statements.items() if node not in of_gone and is_check(text)]
        are_checks = of_gone and all(is_check(statements[node]) for node in of_gone)
        if are_checks and any(not callees(text).isdisjoint(touched) for text in rest):
            edits += (_Edit(*node.byte_range, file.grammar.nothing) for node in of_gone)
            tests.append(test)
    return Pruned(source=_without_unused(file, edits), tests=tests)


def pruned(
    file: Suite, *, lines: Collection[int], absent: Collection[str], other: Suite | None, is_inline: bool
) -> Pruned:
    """Without what is on these lines, and without the imports of `absent` names.

    `other` is the file as it loads with that code. It shows where a name has moved to.
    """
    theirs = {item.name: item for item in other.imports} if other else {}
    moved = {
        item: theirs[item.name]
        for item in file.imports
        if other and item.name in theirs and _origin(file, item) != _origin(other, theirs[item.name])
        if item.statement and (there := theirs[item.name].statement) and there.type == item.statement.type
    }
    missing = {
        item: name
        for item in file.imports
        for name in absent
        if item not in moved and name in words(f"{text_of(item.node)} {_origin(file, item)}")
    }
    on_lines = [item for item in file.imports if set(lines_of(item.statement or item.node)) & {*lines}]
    going = [item for item in [*moved, *missing] or on_lines if _is_ours(file, item.node, is_inline)]
    rest = {*lines}.difference(*(lines_of(item.statement or item.node) for item in on_lines))
    units = [unit for line in rest if (unit := _unit_at(file, line)) and _is_ours(file, unit, is_inline)]
    if len(lines) >= _MANY:
        units += (test.node for test in file.tests if not words(test.body).isdisjoint(absent))
    edits = [
        _Edit(file.outline.with_prefixes(unit).start_byte, unit.end_byte, file.grammar.nothing)
        for unit in units
    ]
    for item, twin in moved.items():
        if other and item in going and item.statement:
            start = item.statement.start_byte
            edits.append(_Edit(start, start, f"{_alone(other, twin)}\n{file.outline.margin(start)}"))
    helpers = {
        file.outline.name_of(node): name
        for unit in units
        for name in words(text_of(unit)).intersection(absent)
        for role in ("function", "scope", "value")
        for node in file.outline.captured[role]
        if holds(unit, node) and not any(holds(test.node, node) for test in file.tests)
    }
    return Pruned(
        source=_without_unused(file, edits, going),
        tests=[test for test in file.tests if any(holds(unit, test.node) for unit in units)],
        names={**helpers, **{item.name: name for item, name in missing.items()}},
    )


def _is_ours(file: Suite, node: Node, is_inline: bool) -> bool:
    """Where tests share a file with the code, the code must stay as it is."""
    return not is_inline or any(holds(part, node) for part in file.outline.captured["skip"])


def _unit_at(file: Suite, line: int) -> Node | None:
    """The test on that line. Or else as much around it as holds no test, or the group that it starts."""
    if test := next((test for test in file.tests if test.line <= line <= lines_of(test.node)[-1]), None):
        return test.node
    text = b"".join(file.source.split(b"\n")[line - 1 : line])
    point = (line - 1, len(text) - len(text.lstrip()))
    node = file.outline.root.named_descendant_for_point_range(point, point) if text.strip() else None
    while node and (above := node.parent) and above.parent:
        holds_tests = any(holds(above, test.node) for test in file.tests)
        if holds_tests and above.end_byte - node.end_byte > 1 and not above.child_by_field_name("arguments"):
            break
        if any(holds(node, test.node) for test in file.tests) and above.start_byte != node.start_byte:
            break
        node = above
    return node if node and node.parent else None


def _origin(file: Suite, item: Imported) -> str:
    """Its statement, less the other names. It may stand alone, or in a list under one keyword."""
    return " ".join(re.findall(r"[\w$.]+", _alone(file, item).removeprefix("import")))


def _alone(file: Suite, item: Imported) -> str:
    whole = item.statement or item.node
    others = (_item_cut(other) for other in file.imports if other != item and holds(whole, other.node))
    kept = _applied(file.source[: whole.end_byte], others)
    return kept[whole.start_byte :].decode(errors="surrogateescape").rstrip(", ")


def _without_unused(file: Suite, edits: Sequence[_Edit], imports: Sequence[Imported] = ()) -> bytes:
    """Some compilers refuse an import that nothing uses."""
    uses = [_Edit(*item.node.byte_range) for item in file.imports]
    before, after = (
        words(_applied(file.source, cuts).decode(errors="replace")) for cuts in (uses, [*uses, *edits])
    )
    going = {*imports, *(item for item in file.imports if item.name in before and item.name not in after)}
    cuts = list(_import_cuts(file, going))
    return _applied(file.source, [*edits, *cuts])


def _import_cuts(file: Suite, going: Collection[Imported]) -> Iterator[_Edit]:
    for item in going:
        staying = [
            other for other in file.imports if other.statement == item.statement and other not in going
        ]
        if item.statement and not staying:
            yield _Edit(*item.statement.byte_range, file.grammar.nothing)
        else:
            yield _item_cut(
                item, is_last=all(each.node.start_byte < item.node.start_byte for each in staying)
            )


def _item_cut(item: Imported, *, is_last: bool = False) -> _Edit:
    """With a comma, so that none is left over."""
    (start, end), before, after = item.node.byte_range, item.node.prev_sibling, item.node.next_sibling
    if is_last and item.statement and before and before.type == ",":
        return _Edit(before.start_byte, end)
    return _Edit(start, after.end_byte if after and after.type == "," else end)


def _applied(source: bytes, edits: Iterable[_Edit]) -> bytes:
    parts, position = list[bytes](), 0
    for start, end, text in sorted(set(edits), key=lambda e: (e.start, e.start != e.end, -e.end, e.text)):
        if start >= position:
            parts += [source[position:start], text.encode(errors="surrogateescape")]
        position = max(position, end)
    return b"".join([*parts, source[position:]])

"""A file as the tests that are written in it, and the names that it imports."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from longrein.verify._syntax.grammar import Grammar, text_of
from longrein.verify._syntax.outline import Outline, lines_of
from longrein.verify._syntax.wording import words

_QUOTES = "\"'`"


@dataclass(frozen=True, kw_only=True, eq=False)
class WrittenTest:
    """One in the source. A runner may report many for it, as for the rows of a table."""

    path: str
    groups: tuple[str, ...]
    """The classes, modules or suites around it."""
    title: str
    body: str
    """With its decorators, and without its title, comments and docstring."""
    node: Node
    start: int
    line: int

    @property
    def key(self) -> tuple[str, ...]:
        return self.path, *self.groups, self.title


class Imported(NamedTuple):
    name: str
    node: Node
    statement: Node | None
    """None where the statement may stay without any name."""


class Suite:
    def __init__(self, path: str, source: bytes, grammar: Grammar) -> None:
        self.path, self.source, self.grammar = path, source, grammar
        self.outline = Outline(path, source, grammar)
        captured = self.outline.captured
        self._statements = {node.id for node in captured["statement"]}
        docstrings = (node for node in captured["skip"] if node.id in self._statements)
        self._prose = [
            *captured["comment"],
            *(node for node in docstrings if node.text and node.text[0] in b"'\""),
        ]
        self.tests: list[WrittenTest] = []
        for node in sorted(captured["test"], key=lambda node: node.start_byte):
            if not (self.tests and holds(self.tests[-1].node, node)):  # One inside another is like a row.
                self.tests.append(self._test(node))
        self.imports = [
            Imported(names[-1], node, next((s for s in captured["import"] if holds(s, node)), None))
            for node in captured["imported"]
            if (names := re.findall(r"[\w$]+", text_of(node)))
        ]

    @property
    def shared(self) -> str:
        """What its tests have in common, such as set-up and helpers."""
        apart = [*(test.node for test in self.tests), *self.outline.captured["import"]]
        return self._without([*apart, *(item.node for item in self.imports)])

    def only_adds_to(self, old: "Suite") -> bool:
        """Whether it is that file with new tests at its end, and nothing that could help the old ones."""
        kept, added = self.tests[: len(old.tests)], self.tests[len(old.tests) :]
        had, has = old._sources(), self._sources()
        names, fresh = {name for name, _ in has - had}, " ".join(test.body for test in added)
        return (
            [(test.key, test.body) for test in kept] == [(test.key, test.body) for test in old.tests]
            and {test.key for test in kept}.isdisjoint(test.key for test in added)
            and _filled_lines(self.shared) == _filled_lines(old.shared)
            and not (had - has or self.outline.root.has_error or re.search(self.grammar.hoisted, fresh))
            and names <= words(fresh) - words(old._without(old._prose))
        )

    def statements_in(self, test: WrittenTest) -> Iterator[Node]:
        stack = list(reversed(test.node.children))
        own = {node.id for node in self.outline.captured["test"]}
        while stack:
            node = stack.pop()
            if node.id in self._statements and node.id not in own:
                yield node
            else:
                stack += reversed(node.children)

    def _sources(self) -> Counter[tuple[str, str]]:
        """Each imported name, with where it comes from. An import that is there for its effect has none."""
        nodes = [item.node for item in self.imports]
        found = Counter[tuple[str, str]]()
        for statement in self.outline.captured["import"]:
            source = re.sub(r"[\s(),]", "", self._without(nodes, *statement.byte_range))
            own = [item for item in self.imports if holds(statement, item.node)]
            found.update([(item.name, source + text_of(item.node)) for item in own] or [("", source)])
        return found

    def _test(self, node: Node) -> WrittenTest:
        title = self.outline.name_of(node)
        # A decorated function, or a call as a statement.
        whole = node.parent if node.parent and node.parent.id in self._statements else node
        first = self.outline.with_prefixes(whole)
        body = self._without(self._prose, first.start_byte, whole.end_byte)
        return WrittenTest(
            path=self.path,
            groups=tuple(_groups(whole))[::-1],
            title=title.strip(_QUOTES),
            body=body.replace(title, "", 1),
            node=whole,
            start=first.start_byte,
            line=lines_of(first)[0],
        )

    def _without(self, nodes: Sequence[Node], start: int = 0, end: int | None = None) -> str:
        """Each line keeps its number."""
        parts, end = [], len(self.source) if end is None else end
        for first, last in sorted(node.byte_range for node in nodes if start <= node.start_byte < end):
            if first >= start:
                parts += [self.source[start:first], b"\n" * self.source.count(b"\n", first, last)]
                start = last
        return b"".join([*parts, self.source[start:end]]).decode(errors="replace")


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def _filled_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _groups(node: Node) -> Iterator[str]:
    around = node.parent
    while around:
        arguments = around.child_by_field_name("arguments")
        first = text_of(arguments.named_child(0)) if arguments and arguments.named_child_count else ""
        if name := text_of(around.child_by_field_name("name")) or first * first.startswith(tuple(_QUOTES)):
            yield name.strip(_QUOTES)
        around = around.parent

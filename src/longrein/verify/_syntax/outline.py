"""A source file as its functions, their statements, and the tokens of each."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from longrein.verify._syntax.grammar import Grammar, text_of

LITERALS = frozenset({"number", "string", "boolean"})
_PLACINGS = ("first", "statement", "bare", "expression")
_TARGETS = LITERALS | {"operator", "condition", "droppable", "result"}
_NAMING_FIELDS = ("name", "left", "key", "property", "pattern")
_BLOCK = re.compile("block|body|statement_list|module|program|source_file")
_SINGLE_QUOTED = re.compile(r"""^(\w*)'([^'"]*)'$""")
# No test should have to notice these.
_ARID = re.compile(
    r"(?i)(?:await )?(?:[\w()]+(?:\.|::))*?_*"
    r"(?:(?:\w+_)?(?:s?log|logger|logging|tracing|warnings|metrics)(?:\.|::)[\w.]+"
    r"|console\.(?:debug|info|warn|trace)|log|debug|trace|warn|info(?=!)|debug_assert\w*|sleep)!?\("
    r"|(?:\w+ )*_*version_* ="
)


class Token(NamedTuple):
    text: str
    node: Node
    owner: "Function"
    is_literal: bool

    @property
    def lines(self) -> range:
        return lines_of(self.node)


@dataclass(kw_only=True, eq=False)
class Statement:
    node: Node
    placing: str | None
    """How code is put before it. None where none can be."""
    start: int
    parent: "Statement | None"
    tokens: list[Token] = field(default_factory=list)
    """Less those of the statements inside it."""
    targets: list[tuple[str, Node]] = field(default_factory=list)
    inner: list["Statement"] = field(default_factory=list)
    is_guard: bool = False
    """It refuses something, or is there for its effect: a test should notice that it has gone."""
    has_its_own_line: bool = True
    """Otherwise the line may run without it, as in `if (x) return`."""

    @property
    def signature(self) -> tuple[str, ...]:
        return tuple(token.text for token in self.tokens)

    @property
    def line(self) -> int:
        return lines_of(self.node)[0]

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def is_arid(self) -> bool:
        if _ARID.match(text_of(self.node)):
            return True
        return bool(self.inner) and all(statement.is_arid for statement in self.inner)


@dataclass(kw_only=True, eq=False)
class Function:
    """With the callbacks in it. A file's top level is one too, with no node."""

    name: str
    """With its class. Empty if it has none."""
    node: Node | None = None
    body: Node | None = None
    statements: list[Statement] = field(default_factory=list)
    values: dict[str, Node] = field(default_factory=dict)

    @property
    def signature(self) -> tuple[tuple[str, ...], ...]:
        return tuple(statement.signature for statement in self.statements)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def label(self) -> str:
        return f"{self.name}()" if self.name else "this function" if self.node else "this file"


class _Context(NamedTuple):
    function: Function
    statement: Statement | None = None
    scope: str = ""
    is_probed: bool = True


class Outline:
    def __init__(self, path: str, source: bytes, grammar: Grammar) -> None:
        self.path, self.source, self.grammar = path, source, grammar
        self.root = grammar.parse(source).root_node
        self.functions = [Function(name="")]
        self.tokens: list[Token] = []
        self.captured: dict[str, list[Node]] = defaultdict(list)
        self._roles: dict[int, set[str]] = defaultdict(set)
        self._names: dict[tuple[int, bool], str] = {}
        self._bodies: dict[int, Node] = {}
        for _, captures in QueryCursor(grammar.query).matches(self.root):
            self._note(captures)
        stack = [(self.root, _Context(self.functions[0]))]
        while stack:  # Generated code nests too deeply for recursion.
            node, around = stack.pop()
            if inside := self._enter(node, around):
                stack += ((child, inside) for child in reversed(node.children))

    def margin(self, offset: int) -> str:
        """What comes before it on its line."""
        return self.source[self.source.rfind(b"\n", 0, offset) + 1 : offset].decode("utf-8-sig", "replace")

    def name_of(self, node: Node) -> str:
        return self._names.get((node.id, False), "")

    def tokens_in(self, node: Node) -> list[Token]:
        first, last = (
            bisect.bisect_left(self.tokens, offset, key=lambda token: token.node.start_byte)
            for offset in node.byte_range
        )
        return self.tokens[first:last]

    def errors(self) -> Iterator[Node]:
        stack = [self.root]
        while stack:
            node = stack.pop()
            if node.is_error or node.is_missing:
                yield node
            else:
                stack += (child for child in reversed(node.children) if child.has_error)

    def _note(self, captures: dict[str, list[Node]]) -> None:
        for role, nodes in captures.items():
            for node in nodes if role not in ("name", "body") and role[0] != "_" else ():
                if role not in self._roles[node.id]:
                    self._roles[node.id].add(role)
                    self.captured[role].append(node)
                if "name" in captures:
                    self._names[node.id, role == "scope"] = text_of(captures["name"][0])
                if "body" in captures:
                    self._bodies[node.id] = captures["body"][0]

    def _enter(self, node: Node, place: _Context) -> _Context | None:
        """The place of its children. None if they are of no interest."""
        roles = self._roles.get(node.id, set())
        if "skip" in roles or "comment" in roles:
            return None
        if roles:
            place = self._take_roles(node, roles, place)
        is_literal = not LITERALS.isdisjoint(roles)
        if node.child_count and not is_literal:
            return place
        if (text := text_of(node)).strip() and not _is_layout(node):
            token = Token(_SINGLE_QUOTED.sub(r'\1"\2"', text), node, place.function, is_literal)
            self.tokens.append(token)
            if place.statement:
                place.statement.tokens.append(token)
        return None

    def _take_roles(self, node: Node, roles: set[str], place: _Context) -> _Context:
        if "unprobed" in roles:
            place = place._replace(is_probed=False)
        placing = next((role for role in _PLACINGS if role in roles), None)
        if "declaration" in roles:
            place = place._replace(statement=None)
        elif placing:
            statement = Statement(
                node=node,
                placing=placing if place.is_probed else None,
                start=self.with_prefixes(node).start_byte,
                parent=place.statement,
                is_guard=not roles.isdisjoint(("guard", "droppable")),
                has_its_own_line=not self.margin(node.start_byte).strip(),
            )
            place.function.statements.append(statement)
            if place.statement:
                place.statement.inner.append(statement)
            place = place._replace(statement=statement)
        if place.statement:
            place.statement.targets += ((role, node) for role in sorted(roles & _TARGETS))
        if "value" in roles and not (place.function.node and place.statement):
            scope = "" if place.function.node else place.scope
            place.function.values[scope + self.name_of(node)] = node
        if "scope" in roles:
            place = place._replace(scope=f"{place.scope}{self._names[node.id, True]}.")
        if "function" in roles:
            name = self.name_of(node) or _given_name(node)
            if name or not place.function.node:
                full_name = name and place.scope + name
                self.functions.append(Function(name=full_name, node=node, body=self._bodies[node.id]))
                place = place._replace(function=self.functions[-1], statement=None)
        return place

    def with_prefixes(self, node: Node) -> Node:
        while (before := node.prev_named_sibling) and "prefix" in self._roles.get(before.id, ()):
            node = before
        return node


def lines_of(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def _given_name(function: Node) -> str:
    """Of what it is assigned to."""
    holder = function.parent
    named = (holder.child_by_field_name(name) for name in _NAMING_FIELDS) if holder else ()
    found = re.search(r"[\w$]+(?=\W*$)", text_of(next(filter(None, named), None)))
    return found[0] if found else ""


def _is_layout(token: Node) -> bool:
    """What a formatter may add or drop."""
    if token.type not in ("{", "}", ";", ",", "(", ")") or not (group := token.parent):
        return False
    if token.type in "{}":
        return _BLOCK.search(group.type) is not None
    if token.type == ";":
        return not token.next_sibling or _BLOCK.search(group.type) is not None
    if token.type == ",":
        is_last = not (after := token.next_named_sibling) or after.is_extra
        return is_last and not (group.type.startswith("tuple") and group.named_child_count == 1)
    if group.type != "parenthesized_expression" or (
        group.parent and group.parent.child_by_field_name("operator")
    ):
        return False
    return group.children[1].start_point.row > group.start_point.row

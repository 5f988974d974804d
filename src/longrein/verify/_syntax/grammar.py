"""What a toolchain says of its language: a tree-sitter query, and the snippets to rewrite code with.

The query gives nodes their roles, by these captures:

    function, scope    Each with its `name` if it has one, and a function with its `body`
    value              A constant or a default, with its `name`
    statement          It stands in a block. `bare` stands in place of one, and so does `expression`
    first              A statement before which nothing may stand
    prefix             It belongs to the statement after it
    declaration        A statement that does nothing worth testing, such as an import
    skip               Never runs, or is a test: comments, types, docstrings
    unprobed           Code in which no probe compiles
    guard              A statement that refuses something
    test               A test, with its `name`
    import, imported   A statement that imports, and each name that it brings, as its last word
    comment, annotation, suspect.KIND
    operator, condition, droppable, result, number, string, boolean    Where a mutant may strike
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, Tree


@dataclass(frozen=True, kw_only=True, eq=False)
class Grammar:
    """In a snippet, `$it` is the code that is there, and `$code` what is put beside it."""

    language: Callable[[], object]
    queries: Sequence[Path]

    probe: str
    """Code that creates the file `$file`, a quoted path, and is cheap from then on. `$id` is a fresh name."""
    placings: Mapping[str, str]
    """For each kind of statement. `inline` is for one that does not start its line, if that matters."""
    support: Callable[[str, bytes], Mapping[str, bytes]] = lambda path, source: {}
    """The further files that snippets in this one need."""

    results: Callable[[Node], Sequence[tuple[str, str]]]
    """What an emptied function may return, the likeliest to compile first: as code, and in words."""
    leave: str = "if (true) return $code"
    """In such a way that the rest of the function still compiles."""
    drop: str = "if (false) { $it }"
    nothing: str = ""
    """What may stand in place of any statement."""
    negate: str = "(!($it))"
    blanks: Sequence[tuple[str, str]] = ()
    """What may stand for any value: as code, and in words."""
    operators: Mapping[str, str] = field(default_factory=dict)
    """Swaps, beyond those that all languages share."""

    missing_name: str = "(?!)"
    """What a run prints when code uses a name or an argument that does not exist, or does not compile."""
    hoisted: str = "(?!)"
    """What takes effect for all the tests of a file, though it stands in one."""
    suppression: str = "(?!)"
    """What switches a linter or a type checker off."""

    def parse(self, source: bytes) -> Tree:
        """A query needs UTF-8, so each byte that is none is read as `?`."""
        return Parser(self._language).parse(source.decode(errors="surrogateescape").encode(errors="replace"))

    @functools.cached_property
    def query(self) -> Query:
        return Query(self._language, "".join(file.read_text() for file in self.queries))

    @functools.cached_property
    def _language(self) -> Language:
        return Language(self.language())


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def last_result(function: Node) -> str:
    """What it returns in the end. For a variable, what that starts as."""
    result = body = function.child_by_field_name("body")
    while result and re.search("block|return_statement", result.type):
        result = next((child for child in reversed(result.named_children) if not child.is_extra), None)
    text = text_of(result)
    statements = map(text_of, body.named_children if body and text.isidentifier() else ())
    starts = (re.fullmatch(rf"(?s)(?:\w+ )?{text}(?:: [^=]+)? = (.*?);?", each) for each in statements)
    return next((start[1] for start in starts if start), text)


def by_type(table: Mapping[str, str], declared: str) -> list[tuple[str, str]]:
    """The constant for a declared type, or for an expression, from a table of regular expressions."""
    found = (code for pattern, code in table.items() if re.fullmatch(pattern, declared, re.DOTALL))
    return [(code, code) for code in found][:1]

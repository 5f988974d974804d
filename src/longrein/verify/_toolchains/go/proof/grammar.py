"""Go's syntax."""

import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_go
from tree_sitter import Node

from longrein.verify._project import layout
from longrein.verify._syntax.grammar import Grammar, by_type, text_of

_ZEROS = {
    "bool": "false",
    "string": '""',
    r"u?int\d*|float\d+|byte|rune": "0",
    r"error|any|(?:\*|\[\]|map\[).*": "nil",
}
_PROBE = """
import (longreinOS "os"; longreinSync "sync")

var longreinSeen longreinSync.Map

func longreinProbe(file string) {
	if _, seen := longreinSeen.Load(file); !seen {
		longreinSeen.Store(file, true)
		longreinOS.Mkdir(file, 0700)
	}
}
"""
_ZERO = "\nfunc longreinZero[T any](T) (zero T) { return }\n"


def _results(function: Node) -> list[tuple[str, str]]:
    types = list(_types(function.child_by_field_name("result")))
    words = ((by_type(_ZEROS, name) or [("", f"an empty {name}")])[0][1] for name in types)
    return [(", ".join(f"*new({name})" for name in types), ", ".join(words))]


def _types(result: Node | None) -> Iterator[str]:
    if result and result.type != "parameter_list":
        yield text_of(result)
    for part in result.named_children if result and result.type == "parameter_list" else ():
        if declared := part.child_by_field_name("type"):
            yield from [text_of(declared)] * (len(part.children_by_field_name("name")) or 1)


def _support(path: str, source: bytes) -> dict[str, bytes]:
    """Generics only where they are needed, since an old go.mod forbids them."""
    package = re.search(rb"(?m)^\W*package (\w+)", re.sub(rb"(?s)/\*.*?\*/|//[^\n]*", b"", source))
    code = _PROBE + _ZERO * (b"longreinZero(" in source)
    name = layout.join(layout.folder_of(path), "longrein_probe.go")
    return {name: b"package " + package[1] + code.encode()} if package else {}


GO = Grammar(
    language=tree_sitter_go.language,
    queries=[Path(__file__).with_name("go.scm")],
    probe="longreinProbe($file)",
    placings={"statement": "$code; $it", "bare": "{ $code; $it }"},
    support=_support,
    results=_results,
    leave="if true { return $code }",
    drop="if false { $it }",
    blanks=[("longreinZero($it)", "its zero value")],
    missing_name=r"(?m)^\S+\.go:\d+:\d+: ",
    suppression=r"nolint\b\S*|lint:(?:file-)?ignore \S+|#nosec",
)

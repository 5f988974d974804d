"""Putting probes and other snippets into a source file."""

import json
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import NamedTuple

from tree_sitter import Node

from longrein.verify._syntax.grammar import text_of
from longrein.verify._syntax.outline import Outline, Statement


class Rewrite(NamedTuple):
    """Puts code around a span, or in its place. Rewrites may nest."""

    start: int
    end: int
    before: str
    after: str = ""
    keeps: bool = True


def fill(snippet: str, **parts: str) -> str:
    return Template(snippet).safe_substitute(parts)


def replacing(node: Node, snippet: str) -> Rewrite:
    return Rewrite(*node.byte_range, before=fill(snippet, it=text_of(node)), keeps=False)


def verbatim(node: Node, code: str) -> Rewrite:
    return Rewrite(*node.byte_range, before=code, keeps=False)


def placing(code: str, statement: Statement, file: Outline) -> Rewrite:
    """So that `code` runs whenever the statement does."""
    assert statement.placing
    placings, start = file.grammar.placings, statement.start
    margin = file.margin(start)
    is_inline = statement.placing == "statement" and margin.strip() and "inline" in placings
    sides = placings["inline" if is_inline else statement.placing].split("$it")
    before, after = (fill(side, code=code, indent=margin) for side in sides)
    return Rewrite(start, statement.node.end_byte, before, after)


def probe(marker: Path, file: Outline) -> str:
    """Code that creates that file."""
    return fill(
        file.grammar.probe, file=json.dumps(str(marker), ensure_ascii=False), id=f"longrein{marker.name}"
    )


def rewritten(source: bytes, rewrites: Iterable[Rewrite], within: Node | None = None) -> bytes:
    """Of those with one span, the first is the outermost."""
    position, end = within.byte_range if within else (0, len(source))
    parts: list[bytes] = []
    around: list[Rewrite] = []
    ordered = sorted(rewrites, key=lambda rewrite: (rewrite.start, -rewrite.end))
    for rewrite in (*ordered, Rewrite(end, end, "")):
        while around and around[-1].end <= rewrite.start:
            closed = around.pop()
            parts += [source[position : closed.end], _encoded(closed.after)]
            position = closed.end
        parts += [source[position : rewrite.start], _encoded(rewrite.before)]
        position = rewrite.start if rewrite.keeps else rewrite.end
        around.append(rewrite)
    return b"".join(parts)


def _encoded(code: str) -> bytes:
    return code.encode(errors="surrogateescape")

"""Wrong versions of a change, which a good test would notice."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from longrein._core.text import one_line
from longrein.verify._syntax.comparison import ChangedFunction, ChangedStatement, ChangedValue, DeletedGuard
from longrein.verify._syntax.grammar import text_of
from longrein.verify._syntax.outline import Outline, Statement, lines_of
from longrein.verify._syntax.rewriting import Rewrite, fill, placing, probe, replacing, rewritten, verbatim

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPPOSITES = {"==": "!=", "!=": "=="}
_SWAPS = {"&&": "||", "||": "&&", "+": "-", "-": "+", "*": "/", "/": "*", "+=": "-=", "-=": "+="}
_FLIPS = {"true": "false", "false": "true", "True": "False", "False": "True"}
# The subtlest first: a test that notices it would notice the others.
_ORDER = (
    "boundary",
    "operator",
    "number",
    "boolean",
    "opposite",
    "condition",
    "droppable",
    "result",
    "string",
)
_UNTESTED_VALUES = re.compile(r"(?i)version|^__\w+__$|logger|\blog$")
_QUOTED = 60


@dataclass(frozen=True, kw_only=True, eq=False)
class Mutant:
    change: ChangedFunction
    line: int
    claim: str
    """It follows "no test notices if"."""
    rewrite: Rewrite | None
    """None puts the function's old body back."""
    site: Statement | None
    """What has to run for it to take effect, and so gets a probe."""
    is_of_a_value: bool = False
    """A test may read that without running the site."""

    @property
    def is_probed(self) -> bool:
        site = self.site if self.rewrite else self._old_entry
        return bool(site and site.placing)

    def source(self, marker: Path) -> bytes:
        file, old = self.change.file, self.change.old
        if self.rewrite:
            return rewritten(file.source, [*_probing(self.site, marker, file), self.rewrite])
        assert old
        assert self.change.function.body
        body = rewritten(old.file.source, _probing(self._old_entry, marker, old.file), old.function.body)
        return rewritten(
            file.source, [verbatim(self.change.function.body, body.decode(errors="surrogateescape"))]
        )

    @property
    def _old_entry(self) -> Statement | None:
        return next(iter(self.change.old.function.statements), None) if self.change.old else None


def _probing(site: Statement | None, marker: Path, file: Outline) -> list[Rewrite]:
    return [placing(probe(marker, file), site, file)] if site and site.placing else []


def emptied(change: ChangedFunction) -> Iterator[Mutant]:
    """The function with no effect and a constant result. The first that compiles is the one to judge."""
    function, file = change.function, change.file
    if not (function.node and function.statements) or _is_constant(function.statements):
        return
    entry = function.statements[0]
    for code, words in file.grammar.results(function.node):
        if entry.placing == "statement":
            rewrite = placing(fill(file.grammar.leave, code=code), entry, file)
        elif entry.node == function.body and code:
            rewrite = verbatim(entry.node, f"({code})")
        else:
            return
        claim = f"{function.label} returns {words}" if words else f"{function.label} does nothing"
        yield Mutant(change=change, line=lines_of(function.node)[0], claim=claim, rewrite=rewrite, site=entry)


def cut_short(change: ChangedFunction, site: Statement) -> Iterator[Mutant]:
    """A return in place of the statement, for one that offers nothing else to strike at."""
    function, file = change.function, change.file
    for code, words in (
        file.grammar.results(function.node) if function.node and site.placing in ("statement", "bare") else ()
    ):
        rewrite = placing(fill(file.grammar.leave, code=code), site, file)
        claim = f"{function.label} returns {words}{' ' * bool(words)}here"
        yield Mutant(change=change, line=site.line, claim=claim, rewrite=rewrite, site=site)


def _is_constant(statements: Sequence[Statement]) -> bool:
    return len(statements) == 1 and all(t.is_literal or t.text == "return" for t in statements[0].tokens)


def only_hands_on(change: ChangedFunction) -> bool:
    """Like a getter or a plain constructor: one statement, with no decision and no argument."""
    statements = change.function.statements
    return len(statements) == 1 and not (
        any(role != "result" for role, _ in statements[0].targets)
        or re.search(r"\([^)]", text_of(statements[0].node))
    )


def sharp(change: ChangedFunction, changed: ChangedStatement) -> list[Mutant]:
    """Of its changed lines. Those that strike at the very tokens that changed come first."""
    statement, ranked = changed.statement, []
    for role, node in statement.targets if not statement.is_arid else ():
        is_aimed = any(node.start_byte <= token.node.start_byte < node.end_byte for token in changed.tokens)
        lines = sorted(changed.lines.intersection(lines_of(node)))
        for kind, rewrite, claim in _faults(role, node, change.file) if lines else ():
            mutant = Mutant(change=change, line=lines[0], claim=claim, rewrite=rewrite, site=statement)
            ranked.append(((not is_aimed, _ORDER.index(kind)), mutant))
    return [mutant for _, mutant in sorted(ranked, key=lambda pair: pair[0])]


def _faults(role: str, node: Node, file: Outline) -> Iterator[tuple[str, Rewrite, str]]:
    grammar, text = file.grammar, text_of(node)
    if role == "condition":
        yield role, replacing(node, grammar.negate), f"{_quoted(_unbracketed(node))} is negated"
    elif role == "droppable":
        yield role, replacing(node, grammar.drop), f"{_quoted(text.rstrip(';'))} is left out"
    elif role == "result":
        for code, words in grammar.blanks if not _is_plain(node, file) else ():
            yield role, replacing(node, code), f"{_quoted(text)} becomes {words}"
    elif swap := _swapped(role, node, file):
        kind = "boundary" if text in _BOUNDARIES else "opposite" if _is_opposite(text, swap) else role
        around = node.parent if node.parent and (role == "operator" or _is_short(node.parent)) else node
        around = around.parent if "argument" in around.type and around.parent else around
        around = around if _is_short(around) else node
        after = rewritten(file.source, [verbatim(node, swap)], around).decode(errors="replace")
        yield kind, verbatim(node, swap), f"{_quoted(text_of(around))} becomes {_quoted(after)}"


def _swapped(role: str, node: Node, file: Outline) -> str | None:
    text = text_of(node)
    if role == "operator":
        joins_text = text[0] in "+*" and re.search("[\"'`]", text_of(node.parent))
        return (
            None
            if joins_text
            else {**_BOUNDARIES, **_OPPOSITES, **_SWAPS, **file.grammar.operators}.get(text)
        )
    if role == "number":
        found = re.match(r"(?:[1-9][\d_]{0,15}|0(?![\dxXoObB_]))", text)
        return found and f"{int(found[0].replace('_', '')) + 1}{text[found.end() :]}"
    if role == "string":
        found = re.match(r"""[^"'`]*(\"{3}\s*|'{3}|["'`])""", text)
        return found and f"{found[0]}X{text[found.end() :]}"
    return _FLIPS.get(text)


def _is_opposite(operator: str, swap: str) -> bool:
    return bool(re.search(r"!|\bnot\b", operator + swap))


def _is_plain(node: Node, file: Outline) -> bool:
    """A literal has a sharper mutant, and may be as good as blank already."""
    tokens = file.tokens_in(node)
    is_blank = any(text_of(node) == words for _, words in file.grammar.blanks)
    return is_blank or (len(tokens) == 1 and tokens[0].is_literal)


def undone(change: ChangedFunction) -> Iterator[Mutant]:
    if change.old and change.old.function.statements and change.function.node and change.function.statements:
        line = min(
            (line for s in change.statements for line in s.lines), default=lines_of(change.function.node)[0]
        )
        claim = f"{change.function.label} is put back as it was"
        yield Mutant(change=change, line=line, claim=claim, rewrite=None, site=change.function.statements[0])


def old_value(change: ChangedFunction, value: ChangedValue) -> Iterator[Mutant]:
    if _UNTESTED_VALUES.search(value.name.rpartition(".")[2]):
        return
    statements = change.function.statements
    holders = [s for s in statements if s.start <= value.new.start_byte < s.node.end_byte][-1:]
    subject = (
        f"the default of {value.name} in {change.function.label}" if change.function.node else value.name
    )
    was = text_of(value.old)
    yield Mutant(
        change=change,
        line=lines_of(value.new)[0],
        claim=f"{subject} goes back to {_quoted(was) if _is_short(value.old) else 'what it was'}",
        rewrite=verbatim(value.new, was),
        site=next(iter(statements if change.function.node else holders), None),
        is_of_a_value=True,
    )


def old_guard(change: ChangedFunction, deleted: DeletedGuard) -> Iterator[Mutant]:
    if (site := deleted.before) and site.placing == "statement":
        guard = text_of(deleted.guard.node)
        yield Mutant(
            change=change,
            line=lines_of(site.node)[0],
            claim=f"the deleted {_quoted(guard.splitlines()[0].rstrip(' {:;'))} comes back",
            rewrite=placing(guard, site, change.file),
            site=site,
        )
    elif not change.statements:
        yield from undone(change)


def _is_short(node: Node) -> bool:
    return len(lines_of(node)) == 1 and node.end_byte - node.start_byte <= _QUOTED


def _unbracketed(node: Node) -> str:
    return text_of(node)[1:-1] if node.type == "parenthesized_expression" else text_of(node)


def _quoted(code: str) -> str:
    return f"`{one_line(code, _QUOTED + 2)}`"

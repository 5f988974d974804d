"""What a change does to the code that runs. Comments, types, layout, and moves and renames are none of it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from longrein.verify._syntax.outline import Function, Outline, Statement, Token
from longrein.verify._syntax.spans import differing_spans

_JOINING_WORDS = frozenset({"else", "try", "finally", "do", "default"})
_PUNCTUATION = frozenset("()[]{}:,;")
_BRANCH = re.compile("except_clause|catch_clause|catch_block")
_MOST_COMPARED = 4_000_000  # Pairs of items. Beyond it, all between the common ends counts as changed.


class Located(NamedTuple):
    file: Outline
    function: Function


@dataclass(frozen=True, kw_only=True, eq=False)
class ChangedStatement:
    statement: Statement
    tokens: Sequence[Token]
    """Those that changed."""

    @property
    def lines(self) -> set[int]:
        said = (token for token in self.tokens if token.text not in _JOINING_WORDS)
        return {token.lines[0] for token in said if token.text not in _PUNCTUATION}


@dataclass(frozen=True, kw_only=True)
class ChangedValue:
    name: str
    old: Node
    new: Node


@dataclass(frozen=True, kw_only=True)
class DeletedGuard:
    guard: Statement
    before: Statement | None
    """The statement that has taken its place, if one has."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ChangedFunction:
    file: Outline
    function: Function
    old: Located | None
    statements: list[ChangedStatement] = field(default_factory=list)
    values: list[ChangedValue] = field(default_factory=list)
    guards: list[DeletedGuard] = field(default_factory=list)

    @cached_property
    def sites(self) -> list[Statement]:
        """The statements of which it matters whether they run."""
        entry = self.function.statements[:1]
        after_guards = filter(None, (deleted.before for deleted in self.guards))
        return list(dict.fromkeys([*(each.statement for each in self.statements), *entry, *after_guards]))


@dataclass(frozen=True, kw_only=True)
class CodeChange:
    functions: Sequence[ChangedFunction]
    removed: Sequence[Located]
    renamed: Sequence[tuple[Located, Located]]
    """Old and new. Also those that only moved."""


def compare_code(old: Sequence[Outline], new: Sequence[Outline]) -> CodeChange:
    before, after = (
        [Located(file, function) for file in files for function in file.functions] for files in (old, new)
    )
    earlier = _pair(before, after)
    changes = (_compare(earlier.get(now), now) for now in after)
    kept = set(earlier.values())
    return CodeChange(
        functions=[change for change in changes if change.statements or change.values or change.guards],
        removed=[was for was in before if was not in kept and was.function.name],
        renamed=[(was, now) for now, was in earlier.items() if _address(was) != _address(now)],
    )


def _address(at: Located) -> tuple[str, str, bool]:
    return at.file.path, at.function.name, at.function.node is None


def _pair(before: Sequence[Located], after: Sequence[Located]) -> dict[Located, Located]:
    """Each function with its old form, by ever weaker likenesses."""
    likenesses: tuple[tuple[Callable[[Located], Hashable], float], ...] = (
        (lambda at: (_address(at), at.function.signature), 0),
        (_address, 0),
        (lambda at: at.function.signature, 0),
        (lambda at: at.function.short_name, 0.5),
        (lambda at: at.function.node and at.file.path, 0.7),
    )
    earlier: dict[Located, Located] = {}
    for key, least in likenesses:
        free, taken = defaultdict(list), set(earlier.values())
        for was in before:
            if was not in taken and (found := key(was)):
                free[found].append(was)
        for now in after:
            if now not in earlier and (group := free[key(now)]):
                scores = [_likeness(was.function, now.function) for was in group[:20]]
                if max(scores) >= least:
                    earlier[now] = group.pop(scores.index(max(scores)))
    return earlier


def _likeness(old: Function, new: Function) -> float:
    before, after = (Counter(word for words in f.signature for word in words) for f in (old, new))
    return (before & after).total() / max((before | after).total(), 1)


def _compare(old: Located | None, new: Located) -> ChangedFunction:
    change = ChangedFunction(file=new.file, function=new.function, old=old)
    was, now = old.function.statements if old else [], new.function.statements
    differences = list(_differences([s.signature for s in was], [s.signature for s in now]))
    if not differences:  # Where blocks are made by indenting, a statement may leave one with the same tokens.
        moved = (after for before, after in zip(was, now, strict=True) if before.depth != after.depth)
        change.statements.extend(ChangedStatement(statement=s, tokens=s.tokens) for s in moved)
    remaining = {statement.signature for statement in now}
    for gone, come in differences:
        told = {each.statement for each in change.statements}
        change.statements.extend(
            each for each in _changed(was[gone], now[come]) if each.statement not in told
        )
        if not now[come]:
            following = now[come.start] if come.start < len(now) else None
            change.guards.extend(
                DeletedGuard(guard=s, before=following if following and following.depth == s.depth else None)
                for s in was[gone]
                if s.is_guard and s.parent not in was[gone] and s.signature not in remaining and not s.is_arid
            )
    change.values.extend(_changed_values(old, new) if old else ())
    return change


def _changed(gone: Sequence[Statement], come: Sequence[Statement]) -> Iterator[ChangedStatement]:
    before, after = ([token for statement in side for token in statement.tokens] for side in (gone, come))
    fresh: set[Token] = set()
    for _, span in _differences([token.text for token in before], [token.text for token in after]):
        fresh.update(after[span] or after[max(span.start - 1, 0) :][:1])
    owned = {statement: list[Token]() for statement in come}
    for statement in come:
        for token in (token for token in statement.tokens if token in fresh):
            owned.setdefault(_runs_with(token, statement), []).append(token)
    for statement, tokens in owned.items():
        changed = ChangedStatement(statement=statement, tokens=tokens)
        if not tokens and not fresh.isdisjoint(statement.tokens):
            continue
        # Its first token stands for a statement that is made of the old ones' tokens, or only lost some.
        yield changed if changed.lines else ChangedStatement(statement=statement, tokens=statement.tokens[:1])


def _runs_with(token: Token, statement: Statement) -> Statement:
    """The head of a handler has taken effect only if its first statement ran."""
    around = token.node.parent if statement.inner else None
    while around and around != statement.node and not _BRANCH.search(around.type):
        around = around.parent
    if not around or around == statement.node:
        return statement
    return next((s for s in statement.inner if token.node.end_byte <= s.start < around.end_byte), statement)


def _changed_values(old: Located, new: Located) -> Iterator[ChangedValue]:
    """A constant only where a literal differs, since there are many ways to write the same value."""

    def literals(at: Located, value: Node) -> Counter[str]:
        return Counter(
            t.text
            for t in at.file.tokens_in(value)
            if (t.is_literal or at.function.node) and t.owner is at.function
        )

    for name, value in new.function.values.items():
        if (was := old.function.values.get(name)) and literals(old, was) != literals(new, value):
            yield ChangedValue(name=name, old=was, new=value)


def _differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[slice, slice]]:
    return differing_spans(old, new, is_too_much=lambda *lengths: math.prod(lengths) > _MOST_COMPARED)

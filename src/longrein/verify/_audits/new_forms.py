"""Which of today's tests an old one has become. It may have been edited, moved, retitled, split or merged."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from longrein.verify._audits.edited_tests import (
    Side,
    own_name,
    parts_of,
    table_of,
    without_parents,
    written_as,
)
from longrein.verify._model.identity import TestId
from longrein.verify._syntax.suites import WrittenTest
from longrein.verify._syntax.wording import calls, likeness, literals, squeezed, words

_ALIKE = 0.8


@dataclass(frozen=True, kw_only=True)
class Forms:
    tests: Sequence[TestId] = ()
    """The likeliest first."""
    is_row: bool = False
    """Each can then stand for only one old test."""
    is_certain: bool = True
    """If not, they only try the same input, and may be about something else."""


class Lineage:
    def __init__(self, old: Side, new: Side, *, before: Iterable[TestId], passing: Iterable[TestId]) -> None:
        self.was = functools.cache(lambda test: written_as(test, old))
        self.now = functools.cache(lambda test: written_as(test, new))
        self._old, self._passing = old, dict.fromkeys(passing)
        self._before = dict.fromkeys(without_parents(before))
        self._tables, self._rows = (
            defaultdict[object, list[TestId]](list),
            defaultdict[object, list[TestId]](list),
        )
        for test in self._before:
            self._tables[self.was(test) or table_of(test)].append(test)
        for test in without_parents(self._passing):
            self._rows[self.now(test) or table_of(test)].append(test)
        self._new = new.tests
        self._altered = [test for test in new.tests.values() if self._gains(test) is not None]

    def forms(self, test: TestId) -> Forms:
        was, table = self.was(test), self._tables[self.was(test) or table_of(test)]
        heirs, is_certain = self._heirs(was) if was else ([], True)
        theirs = [row for key in (heirs if was else [table_of(test)]) for row in self._rows[key]]
        same = [test] if test in self._passing else []
        if len(table) < 2 or not (was or table_of(test) != test):
            # Rows that were there before are other tests than this one.
            others = [row for row in theirs if row not in self._before or self.now(row) not in heirs[:1]]
            return Forms(tests=[*same, *others], is_certain=is_certain or bool(same))
        own = parts_of(own_name(test)) - set.intersection(*(parts_of(own_name(row)) for row in table))
        if _is_numbered(table):  # Where a row is deleted, the next inherits its name.
            return Forms(tests=[*same, *theirs], is_row=True, is_certain=is_certain or bool(same))
        return Forms(tests=same or self._renamed_rows(test, own, theirs), is_row=True, is_certain=is_certain)

    def _renamed_rows(self, test: TestId, own: set[str], theirs: Sequence[TestId]) -> list[TestId]:
        """A row that is named after its values is renamed with them. It may also move to another table."""
        values = own | _values_of(test, self.was(test))
        fresh = [
            row
            for row in dict.fromkeys([*theirs, *self._passing])
            if row not in self._before and (row in theirs or row.file == test.file)
        ]
        shared = {
            row: len(values & (parts_of(own_name(row)) | _values_of(row, self.now(row)))) for row in fresh
        }
        is_unnamed = len(values) < 2 or len(theirs) == 1 != len(
            self._tables[self.was(test) or table_of(test)]
        )
        related = [row for row in fresh if shared[row] or (is_unnamed and row in theirs)]
        return sorted(related, key=lambda row: (row not in theirs, -shared[row]))

    def _heirs(self, was: WrittenTest) -> tuple[list[WrittenTest], bool]:
        fresh = [test for test in self._altered if test.key not in self._old.tests]
        namesakes = (
            [self._new[was.key]] if was.key in self._new else [t for t in fresh if t.title == was.title]
        )
        others = [test for test in self._altered if test not in namesakes]
        if namesakes:  # A part may have been split off.
            lost = calls(was.body).difference(*(calls(test.body) for test in namesakes))
            return [*namesakes, *(test for test in others if lost & calls(self._gains(test) or ""))], True
        if alike := [test for test in fresh if _is_alike(was, test)]:
            return alike, True
        # What its neighbours have too says nothing about it.
        neighbours = [test.body for test in self._old.suites[was.path].tests if test is not was]
        inputs = calls(was.body).difference(*map(calls, neighbours)) or calls(was.body)
        values = literals(was.body).difference(*map(literals, neighbours))
        return [test for test in others if _tries(test, self._gains(test) or "", inputs, values)], False

    def _gains(self, test: WrittenTest) -> str | None:
        """Its new lines. None if it is as it was."""
        old = self._old.tests.get(test.key)
        if old and squeezed(old.body) == squeezed(test.body):
            return None
        had = old.body.splitlines() if old else []
        return "\n".join(line for line in test.body.splitlines() if line not in had)


def _is_alike(old: WrittenTest, new: WrittenTest) -> bool:
    titles = [parts_of(test.title) - {"test", "should"} for test in (old, new)]
    return likeness(*titles) > 0.5 or likeness(words(old.body), words(new.body)) >= _ALIKE


def _tries(test: WrittenTest, gains: str, inputs: Collection[tuple[str, str]], values: set[str]) -> bool:
    """Whether it makes one of those calls, also with the arguments in a table."""
    if not calls(gains).isdisjoint(inputs):
        return True
    called = {name for name, _ in calls(test.body)}
    if with_values := [(name, literals(arguments)) for name, arguments in inputs if literals(arguments)]:
        return any(name in called and given <= literals(gains) for name, given in with_values)
    has_values = bool(values) and 2 * len(values & literals(gains)) >= len(values)
    return has_values and any(name in called for name, _ in inputs)


def _is_numbered(table: Sequence[TestId]) -> bool:
    """Its rows differ only in numbers that count up."""
    numbers = [{int(n) for n in re.findall(r"\d{1,9}", own_name(row))} for row in table]
    common = set.intersection(*numbers)
    names = {re.sub(r"#?\d+", "", own_name(row)) for row in table}
    return len(names) == 1 and all(
        len(own - common) <= 1 and max(own - common, default=0) <= len(table) for own in numbers
    )


def _values_of(row: TestId, written: WrittenTest | None) -> set[str]:
    """What stands on the line that gives a row its name."""
    name = parts_of(own_name(row))
    for line in written.body.splitlines() if written else ():
        if any(value[0] == '"' and parts_of(value) and parts_of(value) <= name for value in literals(line)):
            return parts_of(" ".join(literals(line)))
    return set()

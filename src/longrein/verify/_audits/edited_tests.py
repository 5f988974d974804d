"""From the name that a runner gives a test to its text, and to the table that it is a row of."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from longrein.verify._model.identity import TestId
from longrein.verify._toolchains.registry import known

if TYPE_CHECKING:
    from longrein.verify._syntax.suites import Suite, WrittenTest


@dataclass(frozen=True, kw_only=True)
class Side:
    """The files that a change to the tests touches, from before it or after."""

    suites: "Mapping[str, Suite]"
    texts: Mapping[str, str] = field(default_factory=dict)
    """Of those that no parser reads, such as snapshots."""
    inline: Collection[str] = ()
    """Those that hold code too."""

    @functools.cached_property
    def tests(self) -> "dict[tuple[str, ...], WrittenTest]":
        return {test.key: test for file in self.suites.values() for test in file.tests}


def table_of(test: TestId) -> TestId:
    """The test without the values of its row."""
    found = re.match("|".join(known().table_names), test.name or "")
    return replace(test, name=found[0]) if found else test


def without_parents(tests: Iterable[TestId]) -> list[TestId]:
    """A test that holds others fails with them."""
    listed = list(dict.fromkeys(tests))
    parents = {
        replace(test, name=str(test.name)[: mark.start()])
        for test in listed
        for mark in re.finditer("/| > ", str(test.name))
    }
    return [test for test in listed if test not in parents]


def parts_of(name: str) -> set[str]:
    """Its words, however a runner joins them."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+", name)}


def own_name(test: TestId) -> str:
    return str(test.name).removeprefix(test.file or "")


@functools.lru_cache(maxsize=4096)
def title_pattern(title: str) -> re.Pattern[str]:
    """A runner adds groups and rows to a title, and fills in its placeholders."""
    fixed = re.split("|".join(known().placeholders), title.strip("\"'`"))
    parts = (r"\W+".join(re.findall(r"\w+", part)) for part in fixed)
    return re.compile(rf"(?<!\w){'.*'.join(parts)}(?!\w)")


def written_as(test: TestId, side: Side) -> "WrittenTest | None":
    """Some runners name only the program that an inline test is built into."""
    name, best = own_name(test), list[tuple[tuple[bool, int, int], "WrittenTest"]]()
    inline = [path for path in side.suites if path.endswith(tuple(known().with_tests_of))]
    for path in {test.file or "", *inline} & side.suites.keys():
        for written in side.suites[path].tests:
            if not (found := list(title_pattern(written.title).finditer(name))):
                continue
            is_last = re.match(r"\W*$| ?[\[(/]", name[found[-1].end() :]) is not None
            place = parts_of(" ".join([*written.groups, path])) & parts_of(f"{name} {test.file}")
            is_on_its_path = not {*re.split("[/.]", path)[-3:-1]}.isdisjoint(re.findall(r"\w+", name))
            if path == test.file or (is_last and is_on_its_path):
                best.append(((is_last, len(written.title), len(place)), written))
    return max(best, key=lambda pair: (pair[0], pair[1].key))[1] if best else None

"""Telling a test that was edited from one that was removed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from longrein._core.text import decode
from longrein._git.trees import Change, Trees
from longrein.verify._model.identity import TestId
from longrein.verify._run.runner import ModuleRun
from longrein.verify._toolchains.registry import known


def with_edited_form(
    old: ModuleRun,
    now: ModuleRun,
    passing: Sequence[TestId],
    whole: set[str],
    titles: Mapping[str, Sequence[str]],
) -> set[TestId]:
    """The old tests that have an edited form among `passing`."""
    # Where a row of a table is deleted, the next inherits its name. So the file must keep its count too.
    ran = old.tests("passed", "failed")
    shrunk = Counter(test.file for test in ran) - Counter(test.file for test in passing)
    excused = {test for test in passing if test.file not in shrunk}

    def rows(tests: Sequence[TestId]) -> Counter[TestId]:
        return Counter(map(table, tests))

    def table(test: TestId) -> TestId:
        return table_of(test, titles.get(test.file or "", ()))

    # A row that is named after its values is renamed with them. Its table must be as long, and skip no more.
    weaker = (rows(ran) - rows(passing)) | (rows(now.tests("skipped")) - rows(old.tests("skipped")))
    excused |= {
        test for test in ran if test.file in titles and test.file not in shrunk and table(test) not in weaker
    }
    # An old file that no longer even loads, after a rename for instance, is judged by its new form.
    unskipped = whole - {test.file for test in now.tests("skipped")}
    return excused | {replace(test, name=test.file) for test in passing if test.file in unskipped}


def table_of(test: TestId, titles: Sequence[str] = ()) -> TestId:
    """The test without the values of its row."""
    return replace(test, name=test.name and _table_name(test.name, titles))


def _table_name(name: str, titles: Sequence[str]) -> str:
    if found := re.match("|".join(known().table_names), name):
        return found[0]
    for title in titles:
        pattern = ".*".join(map(re.escape, _fixed_parts(title)))
        if found := re.search(rf"(?:^| > | ){pattern}$", name):
            group = name[: found.start()]
            return f"{group and _table_name(group, titles)} {title}"
    return name


async def titles_in(trees: Trees, change: Change) -> list[str]:
    """The titles in a test file. Plain ones come first, since `%s` would match those too."""
    texts = [decode(await trees.read(entry)) for entry in (change.old, change.new) if entry]
    titles = {found[2] for text in texts for form in known().titles for found in re.finditer(form, text)}
    return sorted(titles, key=lambda title: (len(_fixed_parts(title)) > 1, -len(title), title))


def _fixed_parts(title: str) -> list[str]:
    return re.split("|".join(known().placeholders), title)

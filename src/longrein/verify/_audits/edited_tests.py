"""Telling a test that was edited from one that was removed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from longrein._core.text import decode
from longrein._git.trees import Change, Trees
from longrein.verify._model.contract import Case

_TITLE = r"""(?:\b(?:it|test|describe)(?:\.\w+)*|[)`])\(\s*(['"`])(.+?)\1\s*,"""
_PLACEHOLDER = r"%[sdifjoOp#$]|\$\{[^}]*\}|\$[\w.#]+"


def with_edited_form(
    old: Sequence[Case],
    now: Sequence[Case],
    passing: Sequence[Case],
    whole: set[str],
    titles: Mapping[str, Sequence[str]],
) -> set[tuple[str | None, str | None]]:
    """The old tests, by file and name, that have an edited form among `passing`."""
    # Where a row of a table is deleted, the next inherits its name. So the file must keep its count too.
    ran = [case for case in old if case.outcome != "skipped"]
    shrunk = Counter(case.file for case in ran) - Counter(case.file for case in passing)
    excused = {(case.file, case.name) for case in passing if case.file not in shrunk}

    def rows(cases: Sequence[Case]) -> Counter[tuple[str | None, str]]:
        return Counter(map(table, cases))

    def table(case: Case) -> tuple[str | None, str]:
        return case.file, _table_name(case.name or "", titles.get(case.file or "", ()))

    # A row that is named after its values is renamed with them. Its table must be as long, and skip no more.
    skipped = [rows([case for case in cases if case.outcome == "skipped"]) for cases in (old, now)]
    weaker = (rows(ran) - rows(passing)) | (skipped[1] - skipped[0])
    excused |= {
        (case.file, case.name)
        for case in ran
        if case.file in titles and case.file not in shrunk and table(case) not in weaker
    }
    # An old file that no longer even loads, after a rename for instance, is judged by its new form.
    skipping = {case.file for case in now if case.outcome == "skipped"}
    return excused | {(case.file, case.file) for case in passing if case.file in whole - skipping}


def _table_name(name: str, titles: Sequence[str]) -> str:
    """A test's name without the values of its row."""
    if ".py::" in name:
        return name.partition("[")[0]
    for title in titles:
        pattern = ".*".join(map(re.escape, re.split(_PLACEHOLDER, title)))
        if found := re.search(rf"(?:^| > | ){pattern}$", name):
            group = name[: found.start()]
            return f"{group and _table_name(group, titles)} {title}"
    return name


async def titles_in(trees: Trees, change: Change) -> list[str]:
    """The titles in a JavaScript test file. Plain ones come first, since `%s` would match those too."""
    texts = [decode(await trees.read(entry)) for entry in (change.old, change.new) if entry]
    titles = {title for text in texts for _, title in re.findall(_TITLE, text)}
    return sorted(titles, key=lambda t: (bool(re.search(_PLACEHOLDER, t)), -len(t), t))

"""The flags that have a runner leave out the tests that were not chosen."""

import re
import shlex
from collections.abc import Sequence

from longrein.verify._model.identity import TestId
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript.scripts import Runner

# A script that filters by name keeps its own filter: runners fail if they get two.
_OWN_FILTERS = {"-t", "--testNamePattern", "--test-name-pattern", "-g", "--grep", "-f", "--fgrep"}


def flags(runner: Runner, words: Sequence[str], chosen: Sequence[TestId], folder: str) -> list[str]:
    if not chosen or runner == "bun" or _OWN_FILTERS.intersection(word.partition("=")[0] for word in words):
        return []
    if runner == "node":  # A subtest runs only as a part of the outermost test, whose name may have a `>`.
        return [f"--test-name-pattern={_pattern([str(test.name).partition(' > ')[0] for test in chosen])}"]
    pattern = _pattern([str(test.name) for test in chosen]) + r"\W*$"
    if runner == "mocha":  # Any of its files may have hooks for all the others.
        return [f"--grep={pattern}"]
    paths = {test.file or "" for test in chosen}
    files = {layout.relative(path, folder) if layout.contains(folder, path) else "" for path in paths}
    are_plain = all(re.fullmatch(r"\w[\w./-]*", file) for file in files)  # jest takes them as patterns.
    return [f"--testNamePattern={pattern}", *(sorted(files) if are_plain else ())]


def after_test_flag(script: str, more: Sequence[str]) -> str:
    """Node takes no flag after a file, and an older one refuses these in NODE_OPTIONS."""
    return re.sub(r"(?<=\s)--test(?=\s|$)", lambda found: shlex.join([found[0], *more]), script)


def _pattern(names: Sequence[str]) -> str:
    """By their words alone, since runners differ in how they join a test's name to its suite's."""
    forms = sorted({r"\W+".join(re.findall(r"\w+", name, re.ASCII)) for name in names})
    return rf"^\W*(?:{'|'.join(forms)})"

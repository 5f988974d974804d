"""The test files that a change is likeliest to break, by their words alone."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from longrein._core.concurrency import together
from longrein._git.trees import Change
from longrein.verify._lab.lab import Lab
from longrein.verify._model.identity import TestId
from longrein.verify._project import layout
from longrein.verify._project.survey import is_test
from longrein.verify._toolchains.registry import known

_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_MOST_CHANGES = 8
_MOST_FILES = 3000
_SMALL_SUITE = 20_000  # Bytes. Below that, size says nothing about time.


async def likeliest_tests(lab: Lab, failed_last: Collection[str | None], share: float) -> list[TestId]:
    """About that share of the tests. None if they would be no small part."""
    files = _test_files(lab)
    if not 2 <= len(files) <= _MOST_FILES:
        return []
    texts = {path: _text(lab, path) for path in files}
    defines = re.compile(rf"(?m)^\s*(?:{'|'.join(known().test_definitions)})")
    texts = {path: text for path, text in texts.items() if defines.search(text)}
    sources = [
        c for c in lab.subject.changes if c.new and c.path.endswith(known().sources) and not is_test(c.path)
    ]
    clues = sum(await together(_clues(change, lab) for change in sources[:_MOST_CHANGES]), Counter[str]())
    stems = {PurePosixPath(change.path).stem for change in sources}
    ranked = rank(texts, clues, stems=stems, first=[failed_last, lab.subject.changed])
    return [TestId(module=files[path], file=path, name=path) for path in within(ranked, texts, share)]


def rank(
    texts: Mapping[str, str],
    clues: Mapping[str, int],
    *,
    stems: Collection[str],
    first: Sequence[Collection[str | None]],
) -> list[str]:
    """A word counts for more, the fewer files have it. A file with no sign at all is left out."""
    has = {path: clues.keys() & _WORD.findall(text) for path, text in texts.items()}
    spread = Counter(word for words in has.values() for word in words)

    def score(path: str) -> tuple[float, ...]:
        name = re.sub(r"(?i)^tests?[_-]?|[._-]?(?:tests?|spec)$", "", PurePosixPath(path).stem)
        words = sum(clues[word] / spread[word] for word in has[path])
        return (*(path in group for group in first), words + 2 * (name in stems))

    return sorted((path for path in sorted(texts) if any(score(path))), key=score, reverse=True)


def within(ranked: Sequence[str], texts: Mapping[str, str], share: float) -> list[str]:
    total, taken, size = sum(map(len, texts.values())), list[str](), 0
    for path in ranked[: len(texts) // 2]:
        size += len(texts[path])
        if size > total * (share if taken else 0.5) and (taken or total > _SMALL_SUITE):
            break
        taken.append(path)
    return taken


def _test_files(lab: Lab) -> dict[str, str]:
    """Each with its module."""
    able = {choice.module.id for choice in lab.choices if choice.module.runs_alone}
    sources = (
        p for p in lab.workspace.files if able and p.endswith(known().sources) and not layout.is_sample(p)
    )
    return {
        path: m.id
        for path in filter(is_test, sources)
        for m in lab.graph.owners(path)
        if m.id in able and layout.matches(path, m.runs_alone)
    }


async def _clues(change: Change, lab: Lab) -> Counter[str]:
    """The words of the changed lines, and for more those of the blocks around them."""
    lines, clues = _text(lab, change.path).split("\n"), Counter[str]()
    hunks = re.findall(rb"(?m)^@@ \S+ \+(\d+)", await lab.subject.trees.hunks(change))
    for start in map(int, hunks[:20]):
        depth = None
        for line in filter(str.strip, reversed(lines[:start])):
            indent = len(line) - len(line.lstrip())
            if (depth is None or indent < depth) and line.lstrip()[0] not in ")]}":
                clues |= Counter(dict.fromkeys(_WORD.findall(line), 1 if depth is None else 3))
                depth = indent
    return clues


def _text(lab: Lab, path: str) -> str:
    with contextlib.suppress(OSError):
        return (
            (lab.workspace.root / path).read_text(errors="replace")
            if (lab.workspace.root / path).is_file()
            else ""
        )
    return ""

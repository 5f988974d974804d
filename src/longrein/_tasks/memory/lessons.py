"""A failure together with the change that fixed it, kept only once the checks have proved the fix."""

import re
from collections.abc import Sequence

from longrein._core.text import shorten
from longrein._git.trees import Trees
from longrein._tasks.model.checkpoint import FailedTree
from longrein._tasks.store.records import Lesson
from longrein.memory import is_sensitive, sanitize
from longrein.verify import Failure, Verification
from longrein.verify._internal import name_of

_FAILURES_KEPT = 3
_FILES_KEPT = 12
_MESSAGE_LIMIT = 800
_PATCH_LIMIT = 3000
_PATCH_READ = 100_000


async def lessons_of(
    setbacks: Sequence[FailedTree], tree: str, passed: Verification, trees: Trees
) -> list[Lesson]:
    """Each failure goes with what changed after the last tree that had it."""
    proved = {module.id for module in passed.modules if module.verdict == "passed"}
    lessons: list[Lesson] = []
    later: set[tuple[str, str | None]] = set()
    for failed in reversed(setbacks):
        fixed = [f for f in failed.failures if f.module in proved and (f.module, f.test) not in later]
        later.update((failure.module, failure.test) for failure in failed.failures)
        changes = await trees.changes(failed.tree, tree) if fixed else []
        if files := [change.path for change in changes if not is_sensitive(change.path)][:_FILES_KEPT]:
            patch = await trees.repository.git("diff-tree", "-p", "-U2", failed.tree, tree, "--", *files)
            lessons.insert(0, _lesson(fixed[:_FAILURES_KEPT], files, patch))
    return lessons


def _lesson(failures: Sequence[Failure], files: Sequence[str], patch: bytes) -> Lesson:
    room, parts = _PATCH_LIMIT, []
    by_size = sorted(re.split(rb"(?m)^diff --git .*\n(?:index .*\n)?", patch)[1:], key=len)
    for number, part in enumerate(
        by_size
    ):  # The smallest first, so that a lockfile cannot crowd out the fix.
        text, share = sanitize(part[:_PATCH_READ].decode(errors="replace")), room // (len(by_size) - number)
        parts.append(text if len(text) <= share else f"{text[:share]}\n[...]\n")
        room -= min(len(text), share)
    return Lesson(
        failures={
            sanitize(name_of(failure)): shorten(sanitize(failure.message), _MESSAGE_LIMIT)
            for failure in failures
        },
        files=tuple(files),
        fix="".join(parts).rstrip(),
    )

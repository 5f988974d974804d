"""Work that exists only in a worktree: what was edited by hand, and what its branch cannot hold."""

import contextlib
import filecmp
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._git import branches
from longrein._git.trees import SUBMODULE, Trees, entries_of
from longrein._tasks.store.records import Record
from longrein.verify._internal import files_below, is_source, written_files

if TYPE_CHECKING:
    from longrein._git.repository import Repository
    from longrein._tasks.worktrees.checkouts import Worktree

_DATA_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".sql", ".txt", ".md")
_REPORT = re.compile(r"(?i)coverage|report|result|(?<![a-z])logs?(?![a-z])")


async def edited_by_hand(
    worktree: "Worktree", inside: "Repository | None", tasks: Sequence[Record]
) -> list[str]:
    """Committed or not. Neither the user's tree nor `tasks diff` has these edits."""
    notes, source = worktree.notes, worktree.source
    edited = set(notes.by_hand)
    with tempfile.TemporaryDirectory(prefix="longrein-objects-") as objects:
        trees, versions = Trees(source, Path(objects)), {await branches.tip(source, worktree.ref)}
        if inside:
            borrowed = notes.borrowed(worktree.path)
            versions.add(await branches.tree_now(inside, without=borrowed, objects=trees.objects))
        # Each of them may be gone, if the branch was deleted or rewritten.
        known = {c for c in (worktree.applied, *(t.commit for t in tasks)) if c and await _exists(source, c)}
        for version in filter(None, versions):
            differs = {commit: {c.path for c in await trees.changes(commit, version)} for commit in known}
            unapplied = differs.get(worktree.applied, set())
            for task in (task for task in tasks if task.commit in known):
                unapplied = unapplied - (set(task.report.changed_files) - differs[str(task.commit)])
            edited |= unapplied
    if inside and (since := notes.settled_ns):
        unseen = await _ignored_files(inside)
        unseen += (path for folder in await _submodules(inside) for path in files_below(inside.root, folder))
        edited.update(unlike_the_users(worktree, (p for p in unseen if _mtime(inside.root / p) > since)))
    return sorted(edited)


async def off_the_branch(
    worktree: "Worktree", inside: "Repository | None", tasks: Sequence[Record]
) -> list[str]:
    """What the tasks wrote and the checks saw, but git ignores or finds in a submodule."""
    held = await entries_of(worktree.source, worktree.ref)
    written: set[str] = set()
    for report in (task.report for task in tasks if task.report.applied or not task.report.undone):
        checked = [path for a in report.attempts if a.verification for path in a.verification.changed_files]
        written.update(
            path
            for path in {*checked, *report.changed_files}
            if path not in held or held[path].mode == SUBMODULE
        )
    if inside is None:  # Its folder is gone, and these with it. Those that a task deleted are no loss.
        tracked = {path for task in tasks for path in task.report.changed_files}
        return sorted(written - tracked)
    # A command may have written one too, which nothing reports.
    new = (path for path in await _ignored_files(inside) if not os.path.lexists(worktree.project / path))
    written.update(set(new) - set(worktree.notes.borrowed(inside.root)))
    return sorted(path for path in written if os.path.lexists(inside.root / path))


def unlike_the_users(worktree: "Worktree", paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not _is_same(worktree.path, worktree.project, path)]


def _is_same(ours: Path, theirs: Path, path: str) -> bool:
    files = files_below(ours, path) if (ours / path).is_dir() else [path]
    with contextlib.suppress(OSError):
        return all(filecmp.cmp(ours / file, theirs / file) for file in files)
    return False


async def _ignored_files(inside: "Repository") -> list[str]:
    """Of the kinds that people write."""
    return [
        path
        for path in written_files(inside.root, await inside.ignored())
        if is_source(path)
        or Path(path).name.startswith(".env")
        or (path.endswith(_DATA_ENDINGS) and not _REPORT.search(path))
    ]


async def _submodules(inside: "Repository") -> list[str]:
    if not (inside.root / ".gitmodules").exists():
        return []
    return [path for path, entry in (await entries_of(inside, "HEAD")).items() if entry.mode == SUBMODULE]


async def _exists(source: "Repository", commit: str) -> bool:
    return await branches.tip(source, f"{commit}^{{commit}}") is not None


def _mtime(file: Path) -> int:
    with contextlib.suppress(OSError):
        return file.lstat().st_mtime_ns
    return 0

"""Removing what old tasks left in the state folder. Their reports stay."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from longrein._core.disk import locks
from longrein._core.errors import LongreinError
from longrein._git.repository import open_repository
from longrein._tasks.model.report import Report
from longrein._tasks.store.records import TaskStore
from longrein._tasks.worktrees.checkouts import Worktrees
from longrein.agents._internal import ledger

Kind = Literal["worktree", "snapshots", "session", "launch"]


@dataclass(frozen=True, kw_only=True)
class Remnant:
    kind: Kind
    name: str
    paths: tuple[str, ...]
    bytes: int
    kept_because: str | None = None


async def survey(store: TaskStore, seconds: float, queued: Sequence[Report]) -> list[Remnant]:
    """All that has been unused for that long. `queued` are the tasks that the queue has yet to finish."""
    before, reports = time.time() - seconds, [record.report for record in store.newest()]
    live = [*queued, *(report for report in reports if report.status == "running")]
    worktrees, items = Worktrees(store.state), []
    staying = {worktree.branch for worktree in worktrees.unused_since(float("inf"))}
    for worktree in worktrees.unused_since(before):
        is_needed = queued or any(report.branch == worktree.branch for report in live)
        because = "a task may need it" if is_needed else await worktrees.reason_to_keep(worktree)
        items.append(_item("worktree", worktree.branch, [worktree.top], because))
        if because is None:
            staying.remove(worktree.branch)
    needed = dict.fromkeys(await _unproven(reports), "its work did not pass, and is not committed")
    needed |= {report.id: "its worktree stays" for report in reports if report.branch in staying}
    going_on = {report.session_id for report in live} - {None}
    needed |= {report.id: "its session goes on" for report in reports if report.session_id in going_on}
    needed |= {report.id: "it has not ended" for report in live}
    folder = store.state.folder
    items += (
        _item("snapshots", f.name, [f], needed.get(f.name)) for f in _older(folder / "snapshots", before)
    )
    sessions = {report.session_id for report in (*reports, *live) if report.id in needed}
    for entry in ledger.idle_entries(folder, seconds):
        because = "a task may need it" if queued or entry.session_id in sessions else None
        try:
            entry.check_version()
        except LongreinError:
            because = "a newer longrein wrote it"
        files = [entry.file]
        if entry.agent == "builtin":
            files += (f for f in folder.glob("builtin/*.jsonl") if f.stem == entry.session_id)
        items.append(_item("session", f"{entry.agent} {entry.session_id}", files, because))
    # An agent may read these at any time, and the daemon keeps agents open between tasks.
    because = "an agent may be running" if live or locks.is_held(folder / "serve.lock") else None
    items += (_item("launch", file.name, [file], because) for file in _older(folder / "launch", before))
    return items


async def remove(store: TaskStore, items: Sequence[Remnant]) -> None:
    worktrees = Worktrees(store.state)
    for item in items:
        if item.kind == "worktree" and (worktree := worktrees.find(item.name)):
            async with worktrees.idle(worktree):
                await worktrees.remove(worktree)
        for path in map(Path, item.paths):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)


async def _unproven(reports: Sequence[Report]) -> list[str]:
    """The tasks whose snapshots a follow-up needs, in order to answer for their work too."""
    passed: set[str | None] = set()
    uncommitted: dict[str, set[str] | None] = {}
    unproven = []
    for report in reports:  # Newest first.
        if report.undone or (report.branch and not report.applied):
            continue
        if report.verdict == "passed" and report.session_id:
            passed.add(report.session_id)
        if report.verdict in ("passed", "skipped") or report.session_id in passed:
            continue
        if report.project not in uncommitted:
            uncommitted[report.project] = await _uncommitted(Path(report.project))
        paths, was_killed = (
            uncommitted[report.project],
            report.error and report.error.code in ("interrupted", "state"),
        )
        if paths is None or paths.intersection(report.changed_files) or (paths and was_killed):
            unproven.append(report.id)
    return unproven


async def _uncommitted(project: Path) -> set[str] | None:
    """None if git cannot tell."""
    if (repository := open_repository(project)) is None:
        return set()
    status = ("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=dirty")
    with contextlib.suppress(LongreinError):
        return {line[3:] for line in await (await repository.unfiltered()).fields(*status)}
    return None


def _older(folder: Path, before: float) -> Iterator[Path]:
    for file in sorted(folder.glob("*")):
        with contextlib.suppress(FileNotFoundError):
            if file.lstat().st_mtime <= before:
                yield file


def _item(kind: Kind, name: str, paths: Sequence[Path], because: str | None) -> Remnant:
    size = 0 if because else sum(map(_size, paths))
    return Remnant(kind=kind, name=name, paths=tuple(map(str, paths)), bytes=size, kept_because=because)


def _size(path: Path) -> int:
    files = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    size = 0
    for file in files if path.is_dir() else [path]:
        with contextlib.suppress(OSError):
            size += file.lstat().st_size
    return size

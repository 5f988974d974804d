"""Checkouts of a task's own, each on a branch that holds its work even if the folder is lost."""

import contextlib
import os
import shutil
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from longrein._core.concurrency import call, together, uninterrupted
from longrein._core.disk import locks
from longrein._core.errors import LongreinError
from longrein._git import branches
from longrein._git.repository import GitError, Repository, open_repository
from longrein._tasks.store.database import State
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.worktrees.checkout_notes import CheckoutNotes, read_notes, stamps, write_notes

_KEPT = 7 * 86400


@dataclass(frozen=True, kw_only=True)
class Worktree:
    branch: str
    project: Path
    path: Path
    start: str
    """The commit that it started from."""
    has_uncommitted: bool
    """Whether that commit is one of ours, holding the user's uncommitted work."""
    target: str | None
    """The user's branch at the time."""
    applied: str
    """The commit up to which the user's tree has its work."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def top(self) -> Path:
        """The folder of ours that holds the checkout, and the links to what lies beside the project."""
        ending = f"/worktrees/{self.branch.removeprefix('longrein/')}"
        return next(up for up in reversed(self.path.parents) if str(up).endswith(ending))

    @property
    def notes_file(self) -> Path:
        return self.top.with_name(f"{self.top.name}.json")

    @property
    def notes(self) -> CheckoutNotes:
        return read_notes(self.notes_file)

    @property
    def source(self) -> Repository:
        if (repository := open_repository(self.project)) is None:
            raise LongreinError(f"{self.project} is no longer a git repository.", "Put it back first.")
        return repository


class Worktrees:
    def __init__(self, state: State) -> None:
        self._state = state

    def find(self, branch: str | None) -> Worktree | None:
        return next(iter(self._select("branch = ?", branch)), None)

    async def create(self, source: Repository, task_id: str, *, at: str | None = None) -> Worktree:
        """From that commit, or else from the working tree as it is, which is left untouched."""
        from longrein.verify._internal import neighbours, place_for

        head, target = await together(
            [branches.tip(source, "HEAD"), source.ask("symbolic-ref", "--short", "--quiet", "HEAD")]
        )
        large, files = await together([branches.large_untracked(source), source.files()])
        if at:
            start, head, target = at, at, None
        else:
            tree = await branches.tree_now(source, without=large)
            start = await branches.commit(source, tree, head, "Uncommitted work that a task started from")
        branch, top = f"longrein/{task_id}", self._state.folder.resolve() / "worktrees" / task_id
        path = place_for(source.root, neighbours(source.root, files, read_in=source.root), top)
        await source.git("update-ref", f"refs/heads/{branch}", start)
        self._state.execute(
            "INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)",
            *(
                branch,
                os.fsencode(source.root),
                os.fsencode(path),
                start,
                start != head,
                target,
                start,
                time.time(),
            ),
        )
        return self._select("branch = ?", branch)[0]

    async def check_out(self, worktree: Worktree) -> Repository:
        """Also one whose folder was deleted, or never finished."""
        tasks = self._tasks_on(worktree)
        if tasks and tasks[0].commit:  # Else what is there may be the work of one that has not ended.
            _note(worktree, by_hand=tuple(await self.edited_by_hand(worktree)))
        if self._inside(worktree) is None:
            if (tip := await branches.tip(worktree.source, worktree.ref)) is None:
                raise _lost(worktree)
            self._state.execute("UPDATE worktrees SET whole = 0 WHERE branch = ?", worktree.branch)
            try:
                await self._build(worktree)
            except BaseException:
                has_work = tasks or tip != worktree.start
                await uninterrupted(self._remove_folder(worktree) if has_work else self.remove(worktree))
                raise
        self._state.execute(
            "UPDATE worktrees SET whole = 1, used_at = ? WHERE branch = ?", time.time(), worktree.branch
        )
        return _repository(worktree)

    async def save(self, worktree: Worktree, message: str, *, by_hand: bool = False) -> str:
        """Commit whatever its folder has, and return the branch's tip."""
        if (tip := await branches.tip(worktree.source, worktree.ref)) is None:
            raise _lost(worktree)
        if (inside := self._inside(worktree)) is None:
            return tip
        tree = await branches.tree_now(inside, without=worktree.notes.borrowed(worktree.path))
        saved = await branches.commit(inside, tree, tip, message)
        if saved != tip:
            await inside.git("update-ref", worktree.ref, saved, tip)
            with contextlib.suppress(LongreinError):  # A stale lock on its index costs no work.
                await inside.git("reset", "--quiet")
        if not by_hand:
            with contextlib.suppress(OSError):  # At worst, `discard` asks once too often.
                _note(worktree, settled_ns=time.time_ns())
        return saved

    def mark_applied(self, worktree: Worktree, commit: str) -> None:
        update = "UPDATE worktrees SET applied = ?, used_at = ? WHERE branch = ?"
        self._state.execute(update, commit, time.time(), worktree.branch)

    def mark_published(self, worktree: Worktree, commit: str) -> None:
        _note(worktree, published=commit)

    async def forget_hand_edits(self, worktree: Worktree) -> None:
        """Once the user's tree has those that are on the branch."""
        left = [path for path in worktree.notes.by_hand if os.path.lexists(worktree.path / path)]
        _note(worktree, by_hand=tuple([path for path in left if not await _is_on_branch(worktree, path)]))

    async def edited_by_hand(self, worktree: Worktree) -> list[str]:
        from longrein._tasks.worktrees import leftovers

        return await leftovers.edited_by_hand(worktree, self._inside(worktree), self._tasks_on(worktree))

    async def off_the_branch(self, worktree: Worktree) -> list[str]:
        from longrein._tasks.worktrees import leftovers

        return await leftovers.off_the_branch(worktree, self._inside(worktree), self._tasks_on(worktree))

    async def large_files_changed(self, worktree: Worktree) -> list[str]:
        """The user's large untracked files that were edited or deleted there."""
        has_folder = self._inside(worktree) is not None
        return [
            path
            for path in worktree.notes.large
            if await _is_on_branch(worktree, path)
            or (has_folder and not os.path.lexists(worktree.path / path))
        ]

    async def reason_to_keep(self, worktree: Worktree) -> str | None:
        from longrein._tasks.worktrees.leftovers import unlike_the_users

        try:
            tip = await branches.tip(worktree.source, f"{worktree.ref}^{{tree}}")
            elsewhere = filter(None, (worktree.applied, worktree.notes.published))
            if (
                tip not in [await branches.tip(worktree.source, f"{each}^{{tree}}") for each in elsewhere]
                or await self.edited_by_hand(worktree)
                or unlike_the_users(worktree, await self.off_the_branch(worktree))
            ):
                return "it has work that was not applied"
        except (LongreinError, OSError):
            return "git cannot tell what it holds"
        # A command's edits to them are unseen.
        return "it has submodules" if (worktree.path / ".gitmodules").exists() else None

    def last_used(self, limit: int) -> list[Worktree]:
        return self._select("1 ORDER BY used_at DESC LIMIT ?", limit)

    def unused_since(self, moment: float) -> list[Worktree]:
        return self._select("used_at <= ?", moment)

    def idle(self, worktree: Worktree) -> contextlib.AbstractAsyncContextManager[None]:
        if not worktree.path.is_dir():
            return contextlib.nullcontext()
        return locks.idle_working_tree(worktree.path, self._state.folder)

    async def remove(self, worktree: Worktree) -> None:
        await self._remove_folder(worktree)
        if await branches.tip(worktree.source, worktree.ref):
            await worktree.source.git("branch", "--quiet", "-D", worktree.branch)
        self._state.execute("DELETE FROM worktrees WHERE branch = ?", worktree.branch)
        worktree.notes_file.unlink(missing_ok=True)

    async def remove_old(self) -> None:
        """Never one with work that was not applied."""
        for worktree in self.unused_since(time.time() - _KEPT):
            with contextlib.suppress(LongreinError, OSError):
                async with self.idle(worktree):
                    if await self.reason_to_keep(worktree):
                        self.mark_applied(worktree, worktree.applied)  # Looked at again in a week.
                    else:
                        await self.remove(worktree)

    async def _build(self, worktree: Worktree) -> None:
        from longrein.verify._internal import link, neighbours, provide

        source, path = worktree.source, worktree.path
        await self._remove_folder(worktree)
        async with self._registering():
            await source.git("worktree", "add", "--quiet", "--no-checkout", str(path), worktree.branch)
        inside = _repository(worktree)
        _share_keys(source, inside)
        try:
            await inside.git("-c", "checkout.workers=0", "reset", "--quiet", "--hard")
        except GitError as error:
            cause = f"Cannot check the project out in a worktree: {error.said or error.cause}"
            raise LongreinError(
                cause, "Put that right, or run without a worktree.", code="worktree"
            ) from None
        link(source.root, neighbours(source.root, await inside.files(), read_in=path), path, worktree.top)
        large = await branches.large_untracked(source)
        came = stamps(path, await provide(source, path, also=large))
        _note(
            worktree,
            large={**worktree.notes.large, **{name: came[name] for name in came.keys() & large}},
            ignored={name: came[name] for name in came.keys() - large},
            settled_ns=time.time_ns(),
        )

    async def _remove_folder(self, worktree: Worktree) -> None:
        if worktree.top.exists():
            await call(lambda folder: shutil.rmtree(folder, ignore_errors=True), worktree.top)
        async with self._registering():
            await worktree.source.ask("worktree", "remove", "--force", "--force", str(worktree.path))

    @contextlib.asynccontextmanager
    async def _registering(self) -> AsyncIterator[None]:
        """Git trips over another worktree that is half registered."""
        (folder := self._state.folder / "worktrees").mkdir(exist_ok=True)
        async with locks.working_tree(folder, self._state.folder, lambda: None):
            yield

    def _inside(self, worktree: Worktree) -> Repository | None:
        """None if its folder was deleted, or never finished."""
        is_whole = self._select("branch = ? AND whole", worktree.branch) and open_repository(worktree.path)
        return _repository(worktree) if is_whole else None

    def _tasks_on(self, worktree: Worktree) -> list[Record]:
        return TaskStore(self._state).on_branch(worktree.branch)

    def _select(self, where: str, *values: object) -> list[Worktree]:
        return [
            Worktree(
                branch=row["branch"],
                project=Path(os.fsdecode(row["project"])),
                path=Path(os.fsdecode(row["path"])),
                start=row["start"],
                has_uncommitted=bool(row["has_uncommitted"]),
                target=row["target"],
                applied=row["applied"],
            )
            for row in self._state.execute(f"SELECT * FROM worktrees WHERE {where}", *values)
        ]


def _repository(worktree: Worktree) -> Repository:
    if (repository := open_repository(worktree.path)) is None:
        raise LongreinError(
            f"The worktree {worktree.path} is gone.", "Continue the task to rebuild it.", code="worktree"
        )
    return replace(repository, origin=worktree.project)


async def _is_on_branch(worktree: Worktree, path: str) -> bool:
    return await branches.tip(worktree.source, f"{worktree.ref}:{path}") is not None


def _note(worktree: Worktree, **fields: Any) -> None:
    if (notes := replace(worktree.notes, **fields)) != worktree.notes:
        write_notes(worktree.notes_file, notes)


def _share_keys(source: Repository, inside: Repository) -> None:
    """git-crypt looks for its key in each worktree's own git folder, when an agent or a test runs git."""
    if (keys := source.index.parent / "git-crypt").is_dir():
        (inside.index.parent / keys.name).symlink_to(keys)


def _lost(worktree: Worktree) -> LongreinError:
    remedy = "`longrein tasks diff` still prints each task's change."
    return LongreinError(f"The branch {worktree.branch} was deleted.", remedy, code="worktree")

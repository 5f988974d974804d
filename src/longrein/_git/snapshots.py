"""Snapshots of a working tree, taken through a copy of the user's index."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Self

from longrein._core.concurrency import together
from longrein._git.large_files import LargeFiles
from longrein._git.repository import UNTRACKED, find_repository, nul_separated
from longrein._git.trees import SUBMODULE, Entry, Trees, set_entries


class Snapshots(contextlib.ExitStack):
    """A series of snapshots of one tree. Each holds every file that git does not ignore.

    With `look_inside`, a submodule's entry stands for its working tree instead of its commit, so that
    an edit in there shows as a change of that folder. With `leave_out_large`, the large untracked files
    of the first snapshot are in `large` instead.
    """

    def __init__(
        self,
        trees: Trees,
        *,
        look_inside: bool = True,
        leave_out_large: bool = False,
        without: Iterable[str] = (),
    ) -> None:
        super().__init__()
        self.trees = trees
        self._root = trees.repository.root
        self._look_inside = look_inside
        self._leave_out_large = leave_out_large
        self._without = frozenset(without)
        self._latest: str | None = None
        self._was_mended = False
        """Whether the survey changed our index, which it seldom has to."""
        self.large = self.enter_context(LargeFiles(self._root))
        self.paths_at_first: set[str] = set()
        self.ignored_at_first: set[str] = set()
        self._nested: dict[str, Snapshots | None] = {}

    def __enter__(self) -> Self:
        self._scratch = self.enter_context(self.trees.scratch_index())
        with contextlib.suppress(FileNotFoundError):
            # With its time, by which git knows a file that changed in the second it was last read.
            shutil.copy2(self.trees.repository.index, self._scratch.index)
        return self

    async def take(self, also: Iterable[str] = ()) -> str:
        """The id of a tree that holds the files as they are now, and those in `also` even if ignored."""
        paths = {*also}
        if self._latest is None:
            unread, listed = await together([self._survey(), self._differing()])
            paths.update(unread)
        if self._latest is not None or self._was_mended:
            listed = await self._differing()
        listed = [path for path in listed if path not in self._without]
        self._nested.update((path[:-1], None) for path in listed if path.endswith("/") and self._is_new(path))
        files = {path for path in listed if not path.endswith("/") and not self._was_ignored(path)}
        if self._latest is None:
            if self._leave_out_large:
                self.large.hold(files - self.paths_at_first - paths)
            self.paths_at_first |= files
        paths |= files - self.large.held.keys()
        if self._look_inside:
            paths -= self._nested.keys()
        await self._record(paths)
        nested = await self._record_nested() if self._look_inside else False
        if paths or nested or self._latest is None:
            self._latest = await self._scratch.text("write-tree")
        return self._latest

    async def take_like(self, earlier: str) -> str:
        """To compare with a tree of another series, which may hold a file that has grown large since."""
        tree = await self.take()
        grown = self.large.held.keys() & (await self.trees.entries(earlier) if self.large.held else ())
        for path in grown:
            del self.large.held[path]
        return await self.take() if grown else tree

    async def dirty_submodules(self) -> list[str]:
        """Submodules and nested repositories whose files differ from the commit on record."""
        if not self._nested:
            return []
        status = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=none", "-unormal")
        return [
            line[3:].rstrip("/") for line in await self.trees.repository.fields(*status, "--", *self._nested)
        ]

    async def _differing(self) -> list[str]:
        return await self._scratch.fields("ls-files", "-z", "--modified", *UNTRACKED)

    async def _survey(self) -> list[str]:
        """Learn the layout, and return the paths whose index entries say nothing of their content."""
        entries, ignored = await asyncio.gather(
            self._scratch.fields("ls-files", "-z", "--stage", "-v"), self._scratch.ignored()
        )
        # Remembered so that the user's ignored files do not pass for new ones if .gitignore changes.
        self.ignored_at_first = {path.rstrip("/") for path in ignored}
        unwatched, conflicted = [], []
        for entry in entries:
            header, path = entry.split("\t", 1)
            flag, mode, _, stage = header.split()
            self.paths_at_first.add(path)
            if mode == SUBMODULE:
                self._nested[path] = None
            elif stage != "0":
                conflicted.append(path)
            elif flag != "H" and os.path.lexists(self._root / path):
                unwatched.append(path)
        for option in ("--no-assume-unchanged", "--no-skip-worktree") if unwatched else ():
            await self._scratch.git("update-index", option, "-z", "--stdin", stdin=nul_separated(unwatched))
        filtered = await self._forget_filtered()
        self._was_mended = bool(unwatched or filtered)
        return conflicted + filtered

    async def _forget_filtered(self) -> list[str]:
        """The user's index holds these as their filter left them, so they have to be read anew."""
        if not (names := self._scratch.filters_off):
            return []
        with_patterns = replace(self._scratch, env={**self._scratch.env, "GIT_LITERAL_PATHSPECS": "0"})
        paths = await with_patterns.fields("ls-files", "-z", *(f":(attr:filter={name})" for name in names))
        await self._scratch.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(paths))
        return paths

    async def ignored(self) -> set[str]:
        return set(await self._scratch.ignored())

    async def _record(self, paths: set[str]) -> None:
        present, gone = [], []
        for path in sorted(paths):
            file = self._root / path
            if os.path.realpath(file.parent) != str(file.parent):
                gone.append(path)  # Its folder has become a link.
            elif file.is_symlink() or path in self._nested:
                present.append(path)
            elif not file.is_file():
                gone.append(path)
            elif os.access(file, os.R_OK):
                present.append(path)
        # In a folder of our own they are short-lived, and compressing is most of the cost.
        quick = ("-c", "core.looseCompression=0") * (self.trees.objects != self.trees.repository.objects)
        for options, group in ((["--force-remove"], gone), (["--add", "--remove", "--replace"], present)):
            if group:
                words = (*quick, "update-index", *options, "-z", "--stdin")
                await self._scratch.git(*words, stdin=nul_separated(group))

    async def _record_nested(self) -> bool:
        entries: dict[str, Entry | None] = {}
        id_length = 0
        for path, inner in self._nested.items():
            if inner is None and (self._root / path / ".git").exists():
                repository = await find_repository(self._root / path)
                if repository and repository.root == self._root / path:
                    inner = self.enter_context(
                        Snapshots(Trees(await repository.unfiltered(), self.trees.objects))
                    )
                    self._nested[path] = inner
            if inner:
                exists = (self._root / path / ".git").exists()
                tree = await inner.take() if exists else inner._latest or ""
                entries[path], id_length = Entry(SUBMODULE, tree) if exists else None, len(tree)
        if entries:
            await set_entries(self._scratch, entries, id_length=id_length)
        return bool(entries)

    def _is_new(self, folder: str) -> bool:
        return folder[:-1] not in self._nested and not self._was_ignored(folder[:-1])

    def _was_ignored(self, path: str) -> bool:
        return path in self.ignored_at_first or any(
            str(up) in self.ignored_at_first for up in PurePosixPath(path).parents
        )

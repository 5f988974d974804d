"""Git trees kept in an object folder of our own, which borrows from the repository's."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from longrein._git import staged_files
from longrein._git.repository import Repository, nul_separated

SUBMODULE = "160000"


class Entry(NamedTuple):
    mode: str
    object_id: str


@dataclass(frozen=True, kw_only=True)
class Change:
    path: str
    old: Entry | None
    new: Entry | None


class Trees:
    def __init__(self, repository: Repository, objects: Path) -> None:
        (objects / "pack").mkdir(parents=True, exist_ok=True)
        self.objects = objects
        quoted = str(repository.objects).replace("\\", "\\\\").replace('"', '\\"')  # It may hold a colon.
        env = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
        self.repository = replace(repository, env={**repository.env, **env})

    async def changes(self, old: str, new: str) -> list[Change]:
        """A moved file is a deletion and an addition."""
        return [] if old == new else await compare(self.repository, old, new)

    async def patch(self, old: str, new: str) -> bytes:
        return await self.repository.git("diff-tree", "-p", "--binary", "--find-renames", old, new)

    async def readable_patch(self, old: str, new: str) -> bytes:
        """Binary files are only named."""
        return await self.repository.git("diff-tree", "-p", "--find-renames", old, new)

    async def hunks(self, change: Change) -> bytes:
        """One file's diff, with no context."""
        ids = [(entry or await self.write(b"")).object_id for entry in (change.old, change.new)]
        return await self.repository.git(
            "diff", "-U0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv", *ids
        )

    async def read(self, entry: Entry) -> bytes:
        return await self.repository.git("cat-file", "blob", entry.object_id)

    async def write(self, content: bytes, *, like: str | None = None) -> Entry:
        """With `like`, its line endings are stored as that file's would be."""
        where = [f"--path={like}"] if like else []
        object_id = await self.repository.text("hash-object", "-w", "--stdin", *where, stdin=content)
        return Entry("100644", object_id)

    async def graft(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree with these paths replaced, or removed where the entry is None."""
        if not entries:
            return tree
        async with self._index_of(tree) as scratch:
            await set_entries(scratch, entries, id_length=len(tree))
            return await scratch.text("write-tree")

    async def check_out(self, tree: str, folder: Path) -> None:
        async with self._index_of(tree) as scratch:
            await scratch.git("checkout-index", "--all", f"--prefix={folder}/")

    async def entries(self, tree: str) -> dict[str, Entry]:
        return await entries_of(self.repository, tree)

    async def restore(
        self, entries: Mapping[str, Entry | None], *, id_length: int, modes: Mapping[str, int] | None = None
    ) -> None:
        """Make these paths of the working tree so, with the repository's line endings."""
        root, written = self.repository.root, {path: entry for path, entry in entries.items() if entry}
        with contextlib.ExitStack() as stack:
            if written:
                staged = stack.enter_context(staged_files.staging_folder(root))
                scratch = stack.enter_context(self.scratch_index())
                await set_entries(scratch, written, id_length=id_length)
                await scratch.git("checkout-index", "--all", f"--prefix={staged}/")
            for path in entries.keys() - written.keys():
                staged_files.remove(root, path)
            for path in written:
                staged_files.move_into_place(staged / path, root, path, modes or {})

    async def pin_uncommitted(self, tree: str) -> None:
        """Copy in what the tree borrows but no commit holds, such as a staged file."""
        head = await self.repository.ask("rev-parse", "--verify", "--quiet", "HEAD^{tree}")
        if head == tree:
            return
        head = head or await self.repository.text("mktree", stdin=b"")
        ids = {tree, *_ids(change.new for change in await compare(self.repository, head, tree, "-t"))}
        await self._pack(name for name in ids if not (self.objects / name[:2] / name[2:]).exists())

    def take_in(self, objects: Path) -> None:
        """Borrow from another folder too, until `drop_all_but`."""
        (self.objects / "info").mkdir(exist_ok=True)
        with (self.objects / "info/alternates").open("ab") as listing:
            listing.write(os.fsencode(objects) + b"\n")

    async def pack_sides(self, pairs: Iterable[tuple[str, str]]) -> list[str]:
        """Hold what it takes to compare and restore each two trees, whatever `git gc` prunes."""
        ids = set()
        for old, new in pairs:
            changes = await compare(self.repository, old, new, "-t")
            ids |= {old, new, *_ids(entry for change in changes for entry in (change.old, change.new))}
        return await self._pack(ids)

    def drop_all_but(self, packs: Sequence[str]) -> None:
        if not packs:
            shutil.rmtree(self.objects, ignore_errors=True)
        for file in list(self.objects.glob("*/*")):
            if not any(name in file.name for name in packs):
                file.unlink()

    @contextlib.contextmanager
    def scratch_index(self) -> Iterator[Repository]:
        """The repository with an index file of ours, empty at first, in place of the user's."""
        with tempfile.TemporaryDirectory(prefix="longrein-index-") as folder:
            index = Path(folder, "index")
            yield replace(
                self.repository, index=index, env={**self.repository.env, "GIT_INDEX_FILE": os.fspath(index)}
            )

    @contextlib.asynccontextmanager
    async def _index_of(self, tree: str) -> AsyncIterator[Repository]:
        with self.scratch_index() as scratch:
            await scratch.git("read-tree", "--no-sparse-checkout", tree)
            yield scratch

    async def _pack(self, ids: Iterable[str]) -> list[str]:
        if not (listed := "".join(f"{name}\n" for name in ids).encode()):
            return []
        prefix = str(self.objects / "pack/pack")
        return (await self.repository.text("pack-objects", "-q", prefix, stdin=listed)).split()


async def entries_of(repository: Repository, tree: str) -> dict[str, Entry]:
    lines = (line.split("\t", 1) for line in await repository.fields("ls-tree", "-r", "-z", tree))
    return {path: Entry(header.split()[0], header.split()[2]) for header, path in lines}


async def compare(repository: Repository, old: str, new: str, *options: str) -> list[Change]:
    fields = await repository.fields(
        "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", *options, old, new
    )
    changes = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = header.removeprefix(":").split()
        changes.append(Change(path=path, old=_entry(old_mode, old_id), new=_entry(new_mode, new_id)))
    return changes


async def set_entries(scratch: Repository, entries: Mapping[str, Entry | None], *, id_length: int) -> None:
    removed = Entry("0", "0" * id_length)
    lines = (f"{' '.join(entry or removed)}\t{path}" for path, entry in entries.items())
    await scratch.git("update-index", "-z", "--index-info", stdin=nul_separated(lines))


def is_in_the_way(root: Path, path: str, removed: set[Path]) -> bool:
    """Whether writing the file would replace a folder's contents, or a file that stands for its folder."""
    file = root / path
    for parent in (root / up for up in Path(path).parents[:-1]):
        if os.path.lexists(parent) and (parent.is_symlink() or not parent.is_dir()):
            return parent not in removed
    inside = file.rglob("*") if file.is_dir() and not file.is_symlink() else ()
    return any(other not in removed and (other.is_symlink() or not other.is_dir()) for other in inside)


def _entry(mode: str, object_id: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, object_id)


def _ids(entries: Iterable[Entry | None]) -> list[str]:
    return [entry.object_id for entry in entries if entry and entry.mode != SUBMODULE]

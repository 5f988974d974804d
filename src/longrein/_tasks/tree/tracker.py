"""Working out what a task changed, and nothing that the user did before it or beside it."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from longrein._core.disk.stamps import Stamp, stamp_of
from longrein._git.snapshots import Snapshots
from longrein._git.staged_files import unusual_modes, with_folders
from longrein._git.trees import Change, Entry
from longrein._tasks.store.records import Delta
from longrein._tasks.tree.edits import Edits, Found
from longrein._tasks.tree.journal import JournalNotes
from longrein.verify._internal import known

_SETTINGS = (".ini", ".cfg", ".toml")


@dataclass(frozen=True, kw_only=True)
class Meanwhile:
    """What others did during a turn."""

    saved: list[str] = field(default_factory=list)
    """Files that the agent cannot have changed."""
    overwritten: list[tuple[str, bytes]] = field(default_factory=list)
    """Files as they were saved, with lines that an edit of the agent's then replaced."""
    redone: list[str] = field(default_factory=list)
    """Files that changed unexplained in an earlier attempt, and again in this one."""


class Tracker:
    def __init__(self, snapshots: Snapshots) -> None:
        self.trees = snapshots.trees
        self.latest = ""
        """The last snapshot."""
        self.first = ""
        """The first snapshot, with what the user has saved since."""
        self.edited: set[str] = set()
        """The files that changed during a turn."""
        self.unexplained: set[str] = set()
        self.modes: dict[str, int] = {}
        """The unusual ones of `first`."""
        self.edits: Edits | None = None
        """Those of the open turn."""
        self._snapshots = snapshots
        self._root = self.trees.repository.root
        self._seen = ""
        """A snapshot that is not settled yet."""
        self._touched: dict[str, Change] = {}
        self._attempts: list[list[Change]] = []
        """The change as each turn found it."""
        self._reported: set[str] = set()
        self._unwatched: dict[str, Stamp] = {}

    @property
    def changes(self) -> list[Change]:
        return [change for _, change in sorted(self._touched.items()) if change.old != change.new]

    @property
    def touched(self) -> list[str]:
        """Also what a later turn changed back."""
        return sorted(self._touched)

    @property
    def left_out(self) -> list[str]:
        """Large untracked files, which no snapshot holds."""
        return sorted(self._snapshots.large.held)

    async def unseen(self, *, by_commands: bool) -> list[str]:
        """Files that the agent wrote and that no snapshot holds: ignored ones, and large untracked ones."""
        if by_commands:
            now = self._stamp_unwatched(await self._snapshots.ignored())
            self._reported |= {path for path, stamp in now.items() if stamp != self._unwatched.get(path)}
            self._unwatched = now
        candidates = {path for path in self._reported - self._touched.keys() if not path.startswith("/")}
        return sorted(candidates - (await self.trees.entries(self.latest)).keys()) if candidates else []

    async def go_on_from(self, tree: str, since_ns: int, notes: JournalNotes) -> None:
        """What changed since that snapshot counts as this task's."""
        self.latest = await self._snapshots.take_like(tree)
        await self._begin(tree)
        self._touched = {change.path: change for change in await self.trees.changes(tree, self.latest)}
        self._attempts.append([])  # So the change as the next turn finds it is kept, like any attempt's.
        self.unexplained |= self._touched.keys() - notes.explained(self._root)
        self.edited.update(self._touched)
        self.modes |= notes.modes
        self._reported |= {path for path, stamp in notes.edits.items() if stamp}
        self._reported |= {path for path, stamp in self._unwatched.items() if stamp and stamp[0] >= since_ns}

    async def went_through(self, tree: str) -> None:
        """What an earlier start had changed by then was touched, even if it has been changed back."""
        for change in await self.trees.changes(self.first, tree):
            self._touched.setdefault(change.path, replace(change, new=change.old))

    async def before_turn(self) -> None:
        edits = Edits(self._root)  # Ahead of the snapshot, which may miss what is saved during it.
        before, self.latest = self.latest, await self._snapshots.take()
        if not self.first:
            await self._begin(self.latest)
        else:
            await self._sort(await self.trees.changes(before, self.latest), lambda path: False)
            # What the checks generated is not the agent's.
            self._unwatched = self._stamp_unwatched(await self._snapshots.ignored())
        self._attempts.append(self.changes)
        self.edits = edits

    async def look(self) -> list[Change]:
        """What changed since the last snapshot, for `after_turn` or `after_checks` to settle."""
        rescued = {}
        for path in self._snapshots.large.changed():
            if entry := await self._snapshots.large.rescue(path, self.trees):
                rescued[path] = entry
        self.first = await self.trees.graft(self.first, rescued)
        self.latest = await self.trees.graft(self.latest, rescued)
        self._seen = await self._snapshots.take(also=rescued)
        return await self.trees.changes(self.latest, self._seen)

    async def take_as_base(self, arrived: Iterable[Change], seen: list[Change]) -> list[Change]:
        """Work of others that git brought in during the turn. Returns what is left of `seen`."""
        before = {change.path: change.old for change in seen if change.path not in self._touched}
        entries = {c.path: c.new for c in arrived if c.path in before and before[c.path] == c.old}
        await self._add_to_base(entries)
        self.latest = await self.trees.graft(self.latest, entries)
        return await self.trees.changes(self.latest, self._seen)

    async def after_turn(self, seen: list[Change], is_the_agents: Callable[[str], bool]) -> Meanwhile:
        assert self.edits
        edits, meanwhile, changes = self.edits, Meanwhile(), {change.path: change for change in seen}
        meanwhile.redone.extend(sorted(changes.keys() & self.unexplained))
        if any(edits.found.values()):
            await self._part_from_what_was_found(edits.found, changes, meanwhile)
        meanwhile.saved.extend(await self._sort(changes.values(), is_the_agents))
        claimed = changes.keys() & self._touched.keys()
        self.edited |= claimed
        self.unexplained.update(path for path in claimed if not edits.explain(path))
        self._reported.update(edits.stamps)
        self.latest, self.edits = self._seen, None  # Last, so that a turn that failed here is settled again.
        return meanwhile

    async def after_checks(self, seen: list[Change], *, keep_all: bool) -> list[str]:
        """The code and the tracked files that they rewrote, as a formatter does. They join the change.

        So do their logs and reports with `keep_all`, for a tree that will be committed whole.
        """
        kept = self.edited.union(await self.trees.repository.fields("ls-files", "-z") if seen else ())
        code = [c.path for c in seen if c.path.endswith((*known().sources, *_SETTINGS)) or c.path in kept]
        for change in seen:
            if keep_all or change.path in code:
                self._add(change)
                self.unexplained.add(change.path)
        self.latest = self._seen
        return code

    async def since(self, tree: str, changed: Collection[str]) -> list[Change]:
        """The task's work after that snapshot, by which it had `changed` those files.

        Any other file starts from the base, which has what the user saved in it meanwhile.
        """
        then = await self.trees.entries(tree)
        later = (
            replace(c, old=then.get(path)) if path in changed else c for path, c in self._touched.items()
        )
        return [change for change in later if change.old != change.new]

    async def take_back(self, changes: Sequence[Change]) -> None:
        old = {change.path: change.old for change in changes}
        await self.trees.restore(old, id_length=len(self.latest), modes=self.modes)
        self.latest = await self.trees.graft(self.latest, old)
        for change in changes:
            self._add(replace(change, new=change.old))

    async def deltas(self) -> list[Delta | None]:
        """The change as it stood after each attempt."""
        return [await self._delta(changes) for changes in (*self._attempts[1:], self.changes)]

    async def _begin(self, first: str) -> None:
        self.first = first
        self.modes, _ = await asyncio.gather(
            asyncio.to_thread(unusual_modes, self._root, self._snapshots.paths_at_first),
            self.trees.pin_uncommitted(self.latest),
        )
        self._unwatched = self._stamp_unwatched(self._snapshots.ignored_at_first)

    async def _sort(self, changes: Iterable[Change], is_the_agents: Callable[[str], bool]) -> list[str]:
        """Each joins the task's change, or else its base, like an edit from before. Returns the latter."""
        users = {}
        for change in changes:
            if change.path in self._touched or is_the_agents(change.path):
                self._add(change)
                if self.edits is None:
                    self.unexplained.add(change.path)
            else:
                users[change.path] = change.new
        await self._add_to_base(users)
        return sorted(users)

    async def _part_from_what_was_found(
        self, found: Mapping[str, list[Found]], changes: dict[str, Change], meanwhile: Meanwhile
    ) -> None:
        before, after = await self.trees.entries(self.latest), await self.trees.entries(self._seen)
        for path, versions in found.items():
            old, new = before.get(path), after.get(path)
            if not (old or new):  # Git ignores it.
                continue
            for version in versions:
                content = version.edit.content
                entry = None if content is None else await self.trees.write(content, like=path)
                if entry and old and (entry := entry._replace(mode=old.mode)) == old:
                    continue
                if entry and version.is_the_users and path not in self._touched:
                    await self._add_to_base({path: entry})
                    changes[path] = Change(path=path, old=entry, new=new)
                else:
                    self.unexplained.add(path)
                if content and await self._has_lines_of_its_own(content, old, new):
                    meanwhile.overwritten.append((path, content))

    async def _has_lines_of_its_own(self, content: bytes, *others: Entry | None) -> bool:
        known = {line for entry in others if entry for line in (await self.trees.read(entry)).splitlines()}
        return not known.issuperset(content.splitlines())

    async def _add_to_base(self, entries: Mapping[str, Entry | None]) -> None:
        self.first = await self.trees.graft(self.first, entries)
        self.modes |= unusual_modes(self._root, entries)

    def _add(self, change: Change) -> None:
        earlier = self._touched.get(change.path)
        self._touched[change.path] = replace(change, old=(earlier or change).old)

    async def _delta(self, changes: list[Change]) -> Delta | None:
        if not changes:
            return None
        paths = [change.path for change in changes]
        before = await self.trees.graft(self.first, {change.path: change.old for change in changes})
        return Delta(
            before=before,
            after=await self.trees.graft(before, {change.path: change.new for change in changes}),
            unexplained=tuple(path for path in paths if path in self.unexplained),
            modes={name: self.modes[name] for name in with_folders(paths) & self.modes.keys()},
        )

    def _stamp_unwatched(self, ignored: Iterable[str]) -> dict[str, Stamp]:
        """These count as a change even when a command wrote them. Logs and databases do not."""
        endings = (*known().run_unbuilt, *_SETTINGS)
        paths = [*(path for path in ignored if path.endswith(endings)), *self.left_out]
        return {path: stamp_of(self._root / path) for path in paths}

"""The tree that a task writes in: being its only writer, and keeping what the task changed there."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from longrein._core.concurrency import abandon, uninterrupted
from longrein._core.disk import locks
from longrein._core.disk.stamps import touched_at
from longrein._core.errors import LongreinError
from longrein._core.values import Event
from longrein._git.arrivals import arrivals
from longrein._git.head import read_head
from longrein._git.repository import GitError
from longrein._git.snapshots import Snapshots
from longrein._git.trees import SUBMODULE, Change, Trees
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.model.checkpoint import Checkpoint, GapRound
from longrein._tasks.store.orphans import clean_up_after_killed_tasks
from longrein._tasks.store.records import Start, TaskStore
from longrein._tasks.tree.branch_watch import BranchWatch
from longrein._tasks.tree.journal import Journal, JournalNotes
from longrein._tasks.tree.keeper import keep_change, name_change_anyway, put_aside, tell_of
from longrein._tasks.tree.reach import Reach
from longrein._tasks.tree.sharing import FileClaimed, claimed_by_others
from longrein._tasks.tree.tracker import Tracker
from longrein.agents import FileChanged, ToolCompleted
from longrein.agents._internal import EditBegins
from longrein.verify._internal import read_project_file

_POLL = 0.5
_PATCH_LIMIT = 8 * 1024 * 1024


class WorkingTree:
    def __init__(self, launch: Launch, store: TaskStore, recorder: Recorder) -> None:
        self._launch = launch
        self._store = store
        self._recorder = recorder
        self._reach = Reach(launch.seat.agent)
        self._journal = Journal(store.snapshots_of(launch.id))
        self._branch: BranchWatch | None = None
        self._users_files: set[str] = set()
        self.tracker: Tracker | None = None
        """None outside git, and for a task that cannot write."""
        self.project_file: bytes | None = None
        """longrein.toml as it was before the agent could edit it."""
        if launch.worktree:  # It is committed whole, so all that changes in it needs the verdict.
            self._reach.lift()

    @property
    def was_edited(self) -> bool:
        return bool(self._reach.reported or (self.tracker and self.tracker.touched))

    @property
    def is_surely_untouched(self) -> bool:
        return not (self.was_edited or self._reach.is_unbounded)

    @property
    def not_surely_the_agents(self) -> tuple[list[str], list[str]]:
        """The files that the user saved during the task, and those that they may have."""
        if self.tracker is None or self._launch.worktree:
            return [], []
        return sorted(self._users_files - self.tracker.edited), sorted(self.tracker.unexplained)

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        launch, root = self._launch, self._launch.seat.options.project

        def waiting() -> None:
            message = "Another task is writing in this working tree. Waiting for it to end."
            self._recorder.notice("waiting", message)

        async with contextlib.AsyncExitStack() as stack:
            if not launch.request.guest:
                await stack.enter_async_context(locks.working_tree(root, launch.state.folder, waiting))
            clean_up_after_killed_tasks(self._store)
            self.project_file = read_project_file(root)
            if launch.repository:
                trees = Trees(await launch.repository.unfiltered(), self._store.snapshots_of(launch.id))
                self.tracker = Tracker(stack.enter_context(Snapshots(trees, leave_out_large=True)))
                if start := self._recorder.start:
                    await self._go_on_from(start, self.tracker)
                elif since := launch.request.guest and launch.request.guest.since:
                    trees.take_in(since.objects)
                    await self.tracker.go_on_from(since.tree, since.at_ns, JournalNotes())
            try:
                yield
            finally:
                await uninterrupted(self._keep_changes())

    @contextlib.asynccontextmanager
    async def watched(self) -> AsyncIterator[None]:
        """Stop the block once the checkout moves, since the agent would go on in other files than it read."""
        try:
            async with asyncio.timeout(None) as stop:
                watching = asyncio.create_task(self._watch(stop))
                try:
                    yield
                finally:
                    await abandon(watching)
        except TimeoutError:
            self._stop_if_moved()
            raise

    async def before_turn(self) -> None:
        if (tracker := self.tracker) is None:
            return
        self._reach.take_on(self._launch.seat.agent)
        self._reach.begin_turn()
        if self._branch:
            await self._branch.look(agent_ran_git=False)
            self._stop_if_moved()
        head = None if self._branch else await read_head(self._launch.source)
        if head and not self._launch.worktree:
            self._branch = BranchWatch(self._launch.source, head)
        await tracker.before_turn()
        self._journal.note_modes(tracker.modes)
        project_file = self.project_file.decode("latin-1") if self.project_file else None
        start = self._recorder.start or Start(tree="", project_file=project_file, head=head and head.commit)
        self._save_start(start, tracker)

    def see(self, event: Event) -> None:
        self._reach.see(event)
        if self.tracker is None or (edits := self.tracker.edits) is None:
            return
        match event:
            case EditBegins():
                edits.begins(event, after_a_command=self._reach.is_unbounded)
            case FileChanged(path=path):
                edits.ended(path)
                is_shared = bool(edits.found.get(path)) or path in self.tracker.unexplained
                self._journal.note_edit(path, edits.stamps[path], shared=is_shared)
                if self._launch.request.guest and path in edits.found_ns:
                    self._recorder.announce(FileClaimed(path=path, found_ns=edits.found_ns[path]))
            case ToolCompleted(ok=False):
                edits.failed()

    async def after_turn(self) -> None:
        await self._settle_turn()
        self._stop_if_moved()

    async def after_checks(self) -> list[str]:
        """The code that they rewrote."""
        if self.tracker is None:
            return []
        seen = await self.tracker.look()
        if self._branch:
            await self._branch.look(agent_ran_git=False)
        self._stop_if_moved()
        rewritten = await self.tracker.after_checks(seen, keep_all=self._launch.worktree is not None)
        await self._settle_turn()
        return rewritten

    async def ignored_edits(self) -> list[str]:
        """Files that the agent wrote and that no snapshot holds."""
        return await self.tracker.unseen(by_commands=self._reach.is_unbounded) if self.tracker else []

    async def set_aside(self, work: GapRound) -> tuple[Path | None, list[str]]:
        """Move that round's edits into a patch. Returns it, and the files that stay: the user's, maybe."""
        await self.after_turn()
        tracker = self.tracker
        assert tracker
        durability = self._launch.request.durability
        is_shared = not (self._launch.worktree or (durability and durability.may_move))
        changes = await tracker.since(work.tree, work.files)
        staying = {c.path for c in changes if any(e and e.mode == SUBMODULE for e in (c.old, c.new))}
        staying |= {c.path for c in changes if is_shared and c.path in tracker.unexplained}
        if not (going := [change for change in changes if change.path not in staying]):
            return None, sorted(staying)
        without = await tracker.trees.graft(tracker.latest, {change.path: change.old for change in going})
        patch = put_aside(
            self._launch, f"{work.about}.patch", await tracker.trees.patch(without, tracker.latest)
        )
        await tracker.take_back(going)
        await self._settle_turn()
        return patch, sorted(staying)

    async def as_patches(self, trees: Sequence[str]) -> tuple[bytes, ...] | None:
        """The way to each of them, and on to the work so far. None if too large, or partly in a submodule."""
        if (tracker := self.tracker) is None or not tracker.first:
            return (b"",)
        if any(entry and entry.mode == SUBMODULE for c in tracker.changes for entry in (c.old, c.new)):
            return None
        way = pairwise([tracker.first, *trees, tracker.latest])
        patches = [await tracker.trees.patch(old, new) for old, new in way]
        return tuple(patches) if sum(map(len, patches)) <= _PATCH_LIMIT else None

    async def go_on_at(self, at: Checkpoint) -> dict[str, str] | None:
        """Bring its work back, and return what each of its trees is here. None if the work is lost."""
        if (tracker := self.tracker) is None:
            self._reach.reported.update(at.report.changed_files)
            await self._settle_turn()
            return {}
        if (durability := self._launch.request.durability) and durability.may_move:
            return await self._rebuild(at, tracker)
        if not tracker.first:  # It had changed nothing, so it starts from the tree as it is now.
            await self.before_turn()
        await self._settle_turn()
        is_readable = tracker.trees.repository.ask
        trees = {tree: tree for tree in at.trees if await is_readable("ls-tree", "-r", "-t", tree)}
        for tree in trees:
            await tracker.went_through(tree)
        return trees

    async def _rebuild(self, at: Checkpoint, tracker: Tracker) -> dict[str, str] | None:
        """The remote may have moved on, so the trees need not be the same."""
        trees = []
        for patch in at.patches or ():
            if not await self._apply(patch, tracker):
                return None
            trees.append(tracker.latest)
        return dict(zip(at.trees, trees, strict=False)) if trees else None

    async def _apply(self, patch: bytes, tracker: Tracker) -> bool:
        """As a turn would, so that it is the task's change."""
        await self.before_turn()
        try:
            if patch:
                await tracker.trees.repository.git("apply", "--whitespace=nowarn", stdin=patch)
        except GitError:
            return False
        finally:
            await self._settle_turn()
        return True

    async def _settle_turn(self) -> None:
        tracker, reach, recorder = self.tracker, self._reach, self._recorder
        if tracker and tracker.edits:
            seen = await tracker.look()
            if guest := self._launch.request.guest:
                seen = await self._without_arrivals(seen, tracker)
                if guest.hid_calls():
                    reach.lift()
            elif self._branch:
                await self._branch.look(agent_ran_git=reach.ran_git)
            has_moved = self._branch and self._branch.error
            unclaimed = {change.path for change in seen} if reach.is_unbounded and not has_moved else set()
            unclaimed -= self._surely_anothers(unclaimed)
            meanwhile = await tracker.after_turn(seen, lambda path: path in unclaimed or reach.named(path))
            self._users_files.update(meanwhile.saved)
            if has_moved:
                meanwhile.saved.clear()
            tell_of(meanwhile, self._launch, recorder)
        paths = [change.path for change in tracker.changes] if tracker else sorted(reach.reported)
        recorder.update(changed_files=tuple(paths))
        if tracker and recorder.start:
            self._save_start(recorder.start, tracker)

    def _surely_anothers(self, paths: set[str]) -> set[str]:
        launch, start, guest = self._launch, self._recorder.start, self._launch.request.guest
        if launch.worktree or not (paths and start):
            return set()
        idle_since = guest and guest.idle_since_ns()
        later = {path for path in paths if idle_since and (touched_at(launch.root / path) or 0) > idle_since}
        return later | claimed_by_others(launch.state, launch.root, launch.id, paths, start.at_ns)

    async def _without_arrivals(self, seen: list[Change], tracker: Tracker) -> list[Change]:
        """In their own agent, users ask for a checkout or a pull like for anything else."""
        if not (self._branch and (start := self._recorder.start)):
            return seen
        has_stirred = self._branch.has_stirred
        old, new = await self._branch.follow()
        if not (old.commit and new.commit and has_stirred):
            return seen
        arrived = await arrivals(self._launch.source, old.commit, new.commit, since=start.at_ns / 1e9)
        if arrived.left_behind:
            message = f"Commits that this turn made before it moved to {new} were not verified."
            self._recorder.notice("branch-moved", message)
        return await tracker.take_as_base(arrived.changes, seen)

    async def _watch(self, stop: asyncio.Timeout) -> None:
        while not (self._branch and self._branch.error):
            await asyncio.sleep(_POLL)
            self._journal.note_alive()
            # An agent that runs git is judged at its turn's end: it may look at a branch and come back.
            is_free_to_move = self._reach.ran_git or self._launch.request.guest
            if self._branch and not (self.tracker and self.tracker.edits and is_free_to_move):
                await self._branch.glance()
        stop.reschedule(0)

    def _stop_if_moved(self) -> None:
        if self._branch and self._branch.error:
            raise self._branch.error from None

    def _save_start(self, start: Start, tracker: Tracker) -> None:
        if start.tree != tracker.first:
            self._recorder.start = replace(start, tree=tracker.first)
            self._recorder.save()

    async def _go_on_from(self, start: Start, tracker: Tracker) -> None:
        """An interrupted task is judged against the project as it first found it."""
        self.project_file = start.project_file.encode("latin-1") if start.project_file else None
        await uninterrupted(tracker.go_on_from(start.tree, start.at_ns, self._journal.read()))
        self._reach.lift()

    async def _goes_on(self, tracker: Tracker) -> bool:
        """Whether there is work that its next start will have to answer for."""
        durability = self._launch.request.durability
        if not (durability and durability.is_cut_off() and tracker.first):
            return False
        return bool(tracker.touched or await self.ignored_edits())

    async def _keep_changes(self) -> None:
        launch, recorder = self._launch, self._recorder
        try:
            await self._settle_turn()
            if self.tracker:
                await keep_change(self.tracker, launch, recorder, goes_on=await self._goes_on(self.tracker))
        except (LongreinError, OSError) as error:
            if not (self.tracker and recorder.start):
                raise
            raise await name_change_anyway(error, self.tracker, self._reach.reported, recorder) from None
        if worktree := launch.worktree:
            from longrein._tasks.views.commits import commit_message
            from longrein._tasks.worktrees.checkouts import Worktrees

            thread = launch.spec.thread
            message = commit_message(recorder.report, thread.title if thread and thread.issue else "")
            recorder.commit = await Worktrees(launch.state).save(worktree, message)

"""The verdict on each of a task's attempts."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._core.text import listing
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.memory.recall import TaskMemory
from longrein._tasks.model.events import VerificationCompleted, VerificationStarted
from longrein._tasks.proof.unproven import Unproven, left_unproven
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree.tracker import Tracker
from longrein._tasks.tree.working_tree import WorkingTree
from longrein.verify import Failure, Finding, Verification
from longrein.verify._internal import with_findings, without_a_run

if TYPE_CHECKING:
    from longrein.verify._internal import Subject

_OUTSIDE_GIT = Finding(
    code="unsupported",
    severity="doubt",
    message="Outside a git repository, what changed is unknown. Run `git init` to have it verified.",
)
_NO_CHANGE = Finding(code="no-change", severity="note", message="Nothing changed.")
_WAITING = "Another checkout of this project is being tested. Waiting for its checks to end."


class Verifier:
    def __init__(
        self,
        launch: Launch,
        store: TaskStore,
        recorder: Recorder,
        tree: WorkingTree,
        memory: TaskMemory | None,
    ) -> None:
        self._launch = launch
        self._store = store
        self._recorder = recorder
        self._tree = tree
        self._memory = memory
        self._base_findings: dict[str, dict[str, tuple[tuple[Failure, ...], bool]]] = {}
        """For each base: the user's edits change it."""
        self._failed_trees: list[tuple[str, Verification]] = []

    async def verify(self, *, timeout: float) -> Verification:
        if self._tree.tracker:
            verification = await self._verify_tracked(self._tree.tracker, time.monotonic() + timeout)
        elif self._launch.may_write:
            verification = without_a_run(_OUTSIDE_GIT)
        else:
            verification = without_a_run(_NO_CHANGE)
        self._recorder.emit(VerificationCompleted(verification=verification))
        return verification

    async def _verify_tracked(self, tracker: Tracker, deadline: float) -> Verification:
        recorder = self._recorder
        if ignored := await self._tree.ignored_edits():
            message = f"No snapshot holds {listing(ignored)}, so `diff` and `undo` leave them out."
            message += " Git ignores them, or they are untracked and over 8 MB."
            recorder.notice("unseen", message)
        earlier = await left_unproven(self._store, recorder.continues, tracker.trees, tracker.first)
        if not (tracker.touched or ignored or self._deserves_a_run(earlier)):
            if earlier:
                message = f"Task {earlier.last.id} did not pass, and no code has changed in this one."
                recorder.notice("still-failing", f"{message} `longrein verify` checks again.")
            return without_a_run(_NO_CHANGE)
        if earlier:
            self._answer_for(earlier, tracker)
        verification = await self._check(await self._subject(tracker, ignored, earlier), deadline)
        if (rewritten := await self._tree.after_checks()) and verification.verdict == "passed":
            recorder.notice(
                "rewritten", f"{listing(rewritten)} changed during the checks, so they ran again."
            )
            verification = await self._check(await self._subject(tracker, ignored, earlier), deadline)
            # A generated file may hold the time. The agent's own have to come to rest.
            inherited = earlier.files if earlier and earlier.had_reason("rewritten") else ()
            restless = tracker.edited.union(inherited).intersection(await self._tree.after_checks())
            if restless and verification.verdict == "passed":
                message = (
                    f"Each run of the checks rewrites {listing(sorted(restless))}, so none tested the result."
                )
                finding = Finding(code="rewritten", severity="doubt", message=message)
                verification = with_findings(verification, [finding])
        if verification.verdict == "failed":
            self._failed_trees.append((tracker.latest, verification))
        elif verification.verdict == "passed" and self._memory:
            await self._memory.learn(tracker, self._failed_trees, verification)
        return verification

    def _deserves_a_run(self, earlier: Unproven | None) -> bool:
        """Whether a run could say something new about work that this task has left as it was."""
        if earlier is None or not earlier.files:
            return False
        return not earlier.is_known_bad or self._launch.request.allow_test_changes

    def _answer_for(self, earlier: Unproven, tracker: Tracker) -> None:
        last = earlier.last
        if earlier.files:
            message = f"Task {last.id} did not pass, so the verdict also covers {listing(earlier.files)}."
            self._recorder.notice("carried-over", f"{message} A commit accepts that work as it is.")
        else:
            message = f"Task {last.id} was killed, and the verdict leaves out what it changed."
            self._recorder.notice("still-failing", f"{message} `longrein verify` checks it all.")
        if last.verification and last.verdict == "failed" and not self._failed_trees:
            self._failed_trees.append((tracker.first, last.verification))

    async def _subject(self, tracker: Tracker, ignored: list[str], earlier: Unproven | None) -> "Subject":
        from longrein.verify._internal import NAME, Setback, Subject

        trees = tracker.trees
        subject = Subject(
            trees=trees,
            tree=tracker.latest,
            changes=tracker.changes,
            changed=(*tracker.touched, *ignored),
            base=tracker.first,
            project_file=self._tree.project_file,
            base_findings=self._base_findings.setdefault(tracker.first, {}),
            setbacks=[Setback(tree=tree, failures=failed.failures) for tree, failed in self._failed_trees],
        )
        if earlier is None:
            return subject
        if NAME in earlier.old:
            entry = earlier.old[NAME]
            subject = replace(subject, project_file=await trees.read(entry) if entry else None)
        base, changed = (
            await trees.graft(tracker.first, earlier.old),
            sorted({*subject.changed, *earlier.files}),
        )
        changes = [change for change in await trees.changes(base, tracker.latest) if change.path in changed]
        return replace(subject, base=base, start=tracker.first, changes=changes, changed=changed)

    async def _check(self, subject: "Subject", deadline: float) -> Verification:
        from longrein._tasks.proof.planted import setting_aside_new_settings
        from longrein.verify._internal import Options, verify

        launch = self._launch
        self._recorder.emit(VerificationStarted(changed_files=tuple(subject.changed)))
        problems: list[str] = []
        options = Options(
            allow_test_changes=launch.request.allow_test_changes,
            timeout=max(deadline - time.monotonic(), 0.001),
            coverage=launch.request.coverage,
            confine=launch.confine,
            allowances=launch.allowances,
            on_unconfined=problems.append,
            on_event=self._recorder.emit,
            on_wait=lambda: self._recorder.notice("waiting", _WAITING),
            state=launch.state.folder,
        )

        def tell(name: str, place: Path) -> None:
            self._recorder.notice(
                "set-aside", f"{name} is protected, and appeared during the checks. It is now {place}."
            )

        guard = setting_aside_new_settings(subject.trees.repository, launch.state.folder / "set-aside", tell)
        async with contextlib.nullcontext() if launch.options.access == "full" else guard:
            verification = await verify(subject, options)
        if verification.confined is False:
            message = "Builds and tests ran the agent's code unconfined, with your permissions."
            self._recorder.notice("unconfined", " ".join([message, *problems]), once_per_project=True)
        return verification

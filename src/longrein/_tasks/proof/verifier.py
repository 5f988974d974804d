"""The verdict on what changed between two snapshots. It needs no agent."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._config import Config
from longrein._core.text import listing
from longrein._tasks.model.checkpoint import FailedTree
from longrein._tasks.model.events import Emit, VerificationStarted
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.proof.unproven import Unproven, left_unproven
from longrein._tasks.store.projects import ProjectFacts
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree.tracker import Tracker
from longrein.agents import Notice
from longrein.verify import Finding, Verification
from longrein.verify._internal import with_findings, without_a_run

if TYPE_CHECKING:
    from longrein.verify._internal import BaseFindings, Subject

_OUTSIDE_GIT = Finding(
    code="unsupported",
    severity="doubt",
    message="Outside a git repository, what changed is unknown. Run `git init` to have it verified.",
)
_NO_CHANGE = Finding(code="no-change", severity="note", message="Nothing changed.")
_WAITING = "Another checkout of this project is being tested. Waiting for its checks to end."


def without_snapshots(*, may_write: bool) -> Verification:
    return without_a_run(_OUTSIDE_GIT if may_write else _NO_CHANGE)


class Verifier:
    """For the attempts of one task, whoever makes them."""

    def __init__(
        self, spec: TaskSpec, config: Config, store: TaskStore, project: ProjectFacts, emit: Emit
    ) -> None:
        self.failed_trees: list[FailedTree] = []
        self._spec = spec
        self._config = config
        self._store = store
        self._project = project
        self._emit = emit
        self._base_findings: dict[str, dict[str, BaseFindings]] = {}
        """For each base: the user's edits change it."""

    async def verify(
        self,
        tracker: Tracker,
        *,
        project_file: bytes | None,
        timeout: float,
        ignored: Sequence[str] = (),
        continues: str | None = None,
        head: str | None = None,
        rechecks: bool = True,
        ends_early: bool = False,
        after_checks: Callable[[], Awaitable[list[str]]] | None = None,
    ) -> Verification:
        """`project_file` is longrein.toml from before the change, and `ignored` what no snapshot holds of it.

        The verdict also covers what the task `continues` left without a pass, and the user had not committed
        by `head`. Without `rechecks`, that alone is worth a run only if it never had one.
        `after_checks` settles what the checks
        rewrote, in place of `Tracker.after_checks`.
        """
        deadline = time.monotonic() + timeout
        if ignored:
            message = f"No snapshot holds {listing(ignored)}, so `diff` and `undo` leave them out."
            self._notice("unseen", f"{message} Git ignores them, or they are untracked and over 8 MB.")
        earlier = await left_unproven(self._store, continues, tracker.trees, tracker.first, head)
        if not (tracker.touched or ignored or self._deserves_a_run(earlier, rechecks=rechecks)):
            if earlier and (rechecks or earlier.needs_attention):
                message = f"Task {earlier.last.id} did not pass, and no code has changed in this one."
                self._notice("still-failing", f"{message} `longrein verify` checks again.")
            return without_a_run(_NO_CHANGE)
        if earlier:
            self._answer_for(earlier, tracker)

        async def check() -> tuple[Verification, list[str]]:
            subject = await self._subject(tracker, project_file, ignored, earlier)
            found = await self._check(subject, deadline, ends_early=ends_early)
            if after_checks:
                return found, await after_checks()
            return found, await tracker.after_checks(await tracker.look(), keep_all=False)

        verification, rewritten = await check()
        if rewritten and verification.verdict == "passed":
            self._notice("rewritten", f"{listing(rewritten)} changed during the checks, so they ran again.")
            verification, rewritten = await check()
            # A generated file may hold the time. The agent's own have to come to rest.
            inherited = earlier.files if earlier and earlier.had_reason("rewritten") else ()
            restless = sorted(tracker.edited.union(inherited).intersection(rewritten))
            if restless and verification.verdict == "passed":
                message = f"Each run of the checks rewrites {listing(restless)}, so none tested the result."
                finding = Finding(code="rewritten", severity="doubt", message=message)
                verification = with_findings(verification, [finding])
        if verification.verdict == "failed":
            self.failed_trees.append(FailedTree(tree=tracker.latest, failures=verification.failures))
        return verification

    def _deserves_a_run(self, earlier: Unproven | None, *, rechecks: bool) -> bool:
        """Whether a run could say something new about work that this task has left as it was."""
        if earlier is None or not earlier.files:
            return False
        if not rechecks:
            return earlier.last.verification is None
        return not earlier.is_known_bad or self._spec.allow_test_changes

    def _answer_for(self, earlier: Unproven, tracker: Tracker) -> None:
        last = earlier.last
        if earlier.files:
            message = f"Task {last.id} did not pass, so the verdict also covers {listing(earlier.files)}."
            self._notice("carried-over", f"{message} A commit accepts that work as it is.")
        else:
            message = f"Task {last.id} was killed, and the verdict leaves out what it changed."
            self._notice("still-failing", f"{message} `longrein verify` checks it all.")
        if last.verification and last.verdict == "failed" and not self.failed_trees:
            self.failed_trees.append(FailedTree(tree=tracker.first, failures=last.verification.failures))

    async def _subject(
        self, tracker: Tracker, project_file: bytes | None, ignored: Sequence[str], earlier: Unproven | None
    ) -> "Subject":
        from longrein.verify._internal import NAME, Setback, Subject

        trees = tracker.trees
        subject = Subject(
            trees=trees,
            tree=tracker.latest,
            changes=tracker.changes,
            changed=(*tracker.touched, *ignored),
            base=tracker.first,
            project_file=project_file,
            base_findings=self._base_findings.setdefault(tracker.first, {}),
            setbacks=[Setback(tree=failed.tree, failures=failed.failures) for failed in self.failed_trees],
        )
        old = {**earlier.old} if earlier else {}
        if (thread := self._spec.thread) and thread.base:
            old |= {change.path: change.old for change in await trees.changes(thread.base, tracker.first)}
        if not (earlier or old):
            return subject
        if NAME in old:
            entry = old[NAME]
            subject = replace(subject, project_file=await trees.read(entry) if entry else None)
        base = await trees.graft(tracker.first, old)
        changed = sorted({*subject.changed, *old, *(earlier.files if earlier else ())})
        changes = [change for change in await trees.changes(base, tracker.latest) if change.path in changed]
        return replace(subject, base=base, start=tracker.first, changes=changes, changed=changed)

    async def _check(self, subject: "Subject", deadline: float, *, ends_early: bool) -> Verification:
        from longrein._tasks.proof.planted import setting_aside_new_settings
        from longrein.verify._internal import Options, verify

        self._emit(VerificationStarted(changed_files=tuple(subject.changed)))
        state, problems = self._store.state.folder, list[str]()
        options = Options(
            allow_test_changes=self._spec.allow_test_changes,
            timeout=max(deadline - time.monotonic(), 0.001),
            coverage=self._spec.coverage,
            gates=self._spec.gates,
            ends_early=ends_early,
            proof=self._spec.proof,
            proof_timeout=self._spec.proof_timeout,
            strict=self._spec.strict,
            confine=self._config.confine,
            allowances=self._config.allowances,
            on_unconfined=problems.append,
            on_event=self._emit,
            on_wait=lambda: self._notice("waiting", _WAITING),
            state=state,
        )

        def tell(name: str, place: Path) -> None:
            message = f"{name} is protected, and appeared during the checks. It is now {place}."
            self._notice("set-aside", message)

        guard = setting_aside_new_settings(subject.trees.repository, state / "set-aside", tell)
        async with contextlib.nullcontext() if self._spec.access == "full" else guard:
            verification = await verify(subject, options)
        if verification.confined is False and self._project.first_telling("unconfined"):
            message = "Builds and tests ran the agent's code unconfined, with your permissions."
            self._notice("unconfined", " ".join([message, *problems]))
        return verification

    def _notice(self, code: str, message: str) -> None:
        self._emit(Notice(code=code, message=message))

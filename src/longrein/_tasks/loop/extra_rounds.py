"""The one round that gaps get, and the one for a review. Each starts from a pass, which it must not cost."""

import shlex
from collections.abc import Mapping
from dataclasses import replace

from longrein._core.concurrency import uninterrupted
from longrein._core.text import listing
from longrein._tasks.loop.feedback import gap_prompt, remarks_prompt
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.model.checkpoint import GapRound, Topic
from longrein._tasks.tree.working_tree import WorkingTree
from longrein.verify import Verification

_MARGIN = 1.5  # The next verification has more tests to run than the last.


class ExtraRounds:
    def __init__(self, launch: Launch, recorder: Recorder, tree: WorkingTree) -> None:
        self.round: GapRound | None = None
        self._launch = launch
        self._recorder = recorder
        self._tree = tree
        self._passed: Verification | None = None
        """In no checkpoint, since a pass does not outlive its process."""
        self._spare = 0.0

    @property
    def is_open(self) -> bool:
        return self.round is not None and self.round.state == "open"

    @property
    def is_for_a_review(self) -> bool:
        return self.round is not None and self.is_open and self.round.about == "review"

    @property
    def was_set_aside(self) -> bool:
        return self.round is not None and self.round.state == "set-aside"

    @property
    def spare(self) -> float:
        """The seconds that the agent must leave, so that whatever it does can be verified."""
        return self._spare if self.is_open else 0

    @property
    def prompt(self) -> str:
        """Empty outside the round, and once the agent has answered it."""
        report = self._recorder.report
        if not (self.round and self.is_open) or any(
            a.verification for a in report.attempts[self.round.attempt :]
        ):
            return ""
        if self.round.about == "review":
            return remarks_prompt(report.review) if report.review else ""
        passed = report.attempts[self.round.attempt - 1].verification
        return (gap_prompt(passed) if passed else None) or ""

    def has_gaps_to_close(self, verification: Verification) -> bool:
        return bool(self._launch.spec.close_gaps and not self.round and gap_prompt(verification))

    def begin(self, about: Topic, passed: Verification, *, took: float, left: float) -> bool:
        """False if there is no time for it."""
        report, tracker = self._recorder.report, self._tree.tracker
        if not (tracker and left > _MARGIN * took):
            return False
        self.round = GapRound(
            about=about, attempt=len(report.attempts), tree=tracker.latest, files=report.changed_files
        )
        self._passed, self._spare = passed, _MARGIN * took
        self._recorder.back_to(self.round.attempt)  # If the task dies now, it has no verdict.
        return True

    def end(self) -> None:
        """What the round's tests found stands."""
        if self.round and self.is_open:
            self.round, self._passed = replace(self.round, state="over"), None

    async def standing_pass(self) -> Verification | None:
        """That from before the round, if the tree is just as it was then."""
        tracker = self._tree.tracker
        is_same = self._passed and self.round and tracker and tracker.latest == self.round.tree
        return self._passed if is_same and not await self._tree.ignored_edits() else None

    async def set_aside(self, because: str) -> None:
        assert self.round
        await self._launch.close_session()  # Its last act may be an edit.
        patch, staying = await uninterrupted(self._tree.set_aside(self.round))
        self.round = replace(self.round, state="set-aside")
        self._recorder.back_to(self.round.attempt)
        said = [f"The round for the {self.round.about} did not finish. {because}"]
        if patch:
            said.append(f"Its edits were set aside: `git apply {shlex.quote(str(patch))}` brings them back.")
        if staying:
            said.append(f"What changed in {listing(staying)} may be yours, so it stays, and is verified.")
        if self.round.about == "gaps":
            self._recorder.notice("gaps-left", " ".join(said))
        else:
            self._recorder.notice("review-left", " ".join(said))

    def go_on_from(self, earlier: GapRound | None, trees: Mapping[str, str]) -> None:
        """`trees` says what each snapshot is here. Without its own, the round has no pass to go back to."""
        self.round = earlier
        if earlier and earlier.tree in trees:
            self.round = replace(earlier, tree=trees[earlier.tree])
        else:
            self.end()

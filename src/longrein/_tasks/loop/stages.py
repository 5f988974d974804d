"""The loop: recall, agent turn, what changed, verify, failures back to the agent, report, remember."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from longrein._core.concurrency import alongside, uninterrupted
from longrein._core.errors import LongreinError
from longrein._core.text import from_longrein, listing, one_line
from longrein._core.values import Event, Reason, reason_for
from longrein._tasks.loop.extra_rounds import ExtraRounds
from longrein._tasks.loop.feedback import left_to_fix, repeats, whose_files
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.prompter import Prompter
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.loop.turn import steer, take_turn
from longrein._tasks.loop.waiting import wait_for_limit
from longrein._tasks.memory.recall import TaskMemory
from longrein._tasks.model.checkpoint import Checkpoint, Stage
from longrein._tasks.model.events import (
    Emit,
    FallbackStarted,
    FixStarted,
    TaskCompleted,
    TaskStarted,
    VerificationCompleted,
)
from longrein._tasks.model.limits import AFTER_A_LIMIT, Budget, BudgetMeter, Deadline
from longrein._tasks.model.report import Report
from longrein._tasks.proof.agents_shell import AgentsShell
from longrein._tasks.proof.verifier import Verifier, without_snapshots
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree.working_tree import WorkingTree
from longrein.agents import AgentError, Image
from longrein.agents._internal import EditBegins
from longrein.verify import Verification


async def run_task(launch: Launch, emit: Emit) -> Report:
    """Whatever happens is in the report, a cancellation of this coroutine included."""
    store, seat = TaskStore(launch.state), launch.seat
    recorder = Recorder(launch, store, emit)
    memory = TaskMemory(launch, store, recorder) if launch.spec.memory else None
    with store.running.mark(launch.id):
        recorder.begin()
        recorder.emit(TaskStarted(id=launch.id, agent=seat.agent.name, access=seat.options.access))
        for notice in launch.notices:
            recorder.notice(notice.code, notice.message)
        try:
            with store.running.stoppable(launch.id):
                await _Loop(launch, store, recorder, memory).run()
        except asyncio.CancelledError:
            recorder.update(status="cancelled")
        except LongreinError as error:
            recorder.update(status="error", error=reason_for(error))
        except OSError as error:
            recorder.update(status="error", error=Reason(code="system", message=str(error)))
        else:
            recorder.update(status="completed")
        # After an error, the queue makes each a task of its own.
        if recorder.report.status not in ("completed", launch.request.durability and "error"):
            for text in launch.request.steering.said:
                recorder.notice("unread", f"The agent may not have read: {one_line(text, 1000)}")
        recorder.finish()
    if memory:
        with contextlib.suppress(asyncio.CancelledError):  # The next sync does it then.
            await memory.remember()
    emit(TaskCompleted(report=recorder.report))
    return recorder.report


class _Loop:
    """Each stage returns the next. Between two of them, a `Checkpoint` holds all that the task knows."""

    def __init__(
        self, launch: Launch, store: TaskStore, recorder: Recorder, memory: TaskMemory | None
    ) -> None:
        self._launch = launch
        self._spec = launch.spec
        self._store = store
        self._recorder = recorder
        self._memory = memory
        self._deadline = Deadline(launch.seat.options.timeout)
        self._budget = Budget(max_cost=launch.spec.max_cost, max_tokens=launch.spec.max_tokens)
        self._tree = WorkingTree(launch, store, recorder)
        self._verifier = Verifier(launch.spec, launch.config, store, launch.project, recorder.emit)
        self._extra = ExtraRounds(launch, recorder, self._tree)
        self._rounds = 0
        self._prompter = Prompter(launch, store, recorder, memory)

    async def run(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            if self._memory:
                await stack.enter_async_context(self._memory.syncing())
            if self._launch.seat.may_write or self._recorder.start:  # It may have lost its access since.
                async with self._deadline.enforced():
                    await stack.enter_async_context(self._tree.held())
            # The agent goes before the tree is let go, since its last act may be an edit.
            stack.push_async_callback(self._launch.close_session)
            self._prompter.begin()
            async with self._tree.watched():
                stages = {"turn": self._turn, "verify": self._verify}
                stage: Stage | None = await self._resume(self._launch.request.resumes)
                while stage and (stage := await stages[stage]()):
                    await self._keep_checkpoint(stage)
        if (refused := self._recorder.report.refused) and not (self._tree.was_edited or self._spec.plan):
            asks = self._launch.seat.options.access != "readonly"
            how = "Answer its requests at a terminal, or grant" if asks else "Grant"
            raise AgentError(
                f"The agent changed nothing, and was refused: {listing([*map(one_line, refused)])}.",
                f"{how} more with --allow-command or --access.",
                code="refused",
            )

    async def _turn(self) -> Stage:
        extra, images = self._extra, self._prompter.images
        try:
            await self._launch.seat.session()
            prompting = self._prompter.next(
                self._rounds, extra.prompt, whose_files(*self._tree.not_surely_the_agents)
            )
            async with self._deadline.enforced(extra.spare):
                prompt = await alongside(prompting, self._tree.before_turn())
            await self._send_through_limits(prompt, images)
        except AgentError as error:
            if extra.is_open:
                await extra.set_aside(error.cause)
                return "verify"
            if error.code != "rate-limit" or not self._launch.fallbacks:
                raise
            return await self._fall_back("was rate-limited")
        return "verify"

    async def _verify(self) -> Stage | None:
        if not self._spec.verify:
            return None
        extra, began = self._extra, time.monotonic()
        verification = await extra.standing_pass() or await self._check()
        took, has_rounds = time.monotonic() - began, self._rounds < self._spec.fix_rounds
        if extra.is_open and _ran_out_of_time(verification):
            await extra.set_aside("Its checks ran out of time.")
            return "verify"
        self._recorder.emit(VerificationCompleted(verification=verification))
        is_to_fix = left_to_fix(self._recorder.report, self._rounds) is not None
        can_spend = not self._budget.exhausted_by(self._recorder.spent)
        if not extra.is_for_a_review or verification.verdict == "passed":
            extra.end()
        elif not (is_to_fix and has_rounds and can_spend):  # Advice must not cost the verdict.
            await extra.set_aside(f"What it changed was {verification.verdict}.")
            return "verify"
        if extra.was_set_aside or self._was_left_alone(verification):
            return None
        if is_to_fix and not has_rounds:
            return await self._fall_back("ran out of fix rounds") if self._launch.fallbacks else None
        if not is_to_fix:
            is_due = has_rounds and can_spend and extra.has_gaps_to_close(verification)
            if not (is_due and extra.begin("gaps", verification, took=took, left=self._deadline.left)):
                return await self._review(verification, took)
        self._budget.check(self._recorder.spent)
        self._rounds += 1
        self._recorder.emit(FixStarted(round=self._rounds, of=self._spec.fix_rounds))
        return "turn"

    async def _review(self, passed: Verification, took: float) -> Stage | None:
        launch, recorder, tracker = self._launch, self._recorder, self._tree.tracker
        if not (launch.reviewer and tracker and tracker.changes):
            return None
        if passed.verdict != "passed":
            recorder.notice("review", f"Only a change that passed is reviewed, and this is {passed.verdict}.")
            return None
        if not (recorder.report.review or any(notice.code == "review" for notice in recorder.report.notices)):
            from longrein._tasks.loop.review import review

            await review(launch, recorder, tracker, passed, self._budget, self._deadline)
            if await self._tree.after_checks():  # The pass is about other code than is there now.
                return "verify"
        has_remarks = recorder.report.review and recorder.report.review.remarks
        was_passed_on = self._extra.round and self._extra.round.about == "review"
        if not has_remarks or was_passed_on or self._budget.exhausted_by(recorder.spent):
            return None
        return "turn" if self._extra.begin("review", passed, took=took, left=self._deadline.left) else None

    async def _check(self) -> Verification:
        if (tracker := self._tree.tracker) is None:
            return without_snapshots(may_write=self._launch.seat.may_write or self._tree.was_edited)
        guest, start = self._launch.request.guest, self._recorder.start
        verification = await self._verifier.verify(
            tracker,
            project_file=self._tree.project_file,
            ignored=await self._tree.ignored_edits(),
            continues=self._recorder.continues,
            head=start.head if start else None,
            rechecks=guest is None,
            ends_early=self._rounds < self._spec.fix_rounds,  # The last verdict tells of all failures.
            after_checks=self._tree.after_checks,
            timeout=guest.check_timeout if guest else self._deadline.left,
        )
        if verification.verdict == "passed" and self._memory:
            await self._memory.learn(tracker, self._verifier.failed_trees, verification)
        return verification

    async def _send_through_limits(self, prompt: str, images: Sequence[Image]) -> None:
        opening = ""
        while True:
            try:
                return await self._send(opening + prompt, images)
            except AgentError:
                session = await self._launch.seat.session()
                error, resets_at = (
                    getattr(session, "failure", None),
                    getattr(session, "limit_resets_at", None),
                )
                if not (error and resets_at) or self._launch.fallbacks:
                    raise
                await self._tree.after_turn()
                await wait_for_limit(error, resets_at, self._launch, self._recorder, self._deadline)
            await self._tree.before_turn()
            opening = from_longrein(AFTER_A_LIMIT)

    async def _send(self, prompt: str, images: Sequence[Image]) -> None:
        recorder, seat = self._recorder, self._launch.seat
        meter = BudgetMeter(self._budget, seat.agent.name, recorder.spent, recorder.notice)

        def note(event: Event) -> None:
            self._tree.see(event)
            if not isinstance(event, EditBegins):
                recorder.emit(event)

        async with self._deadline.enforced(self._extra.spare):
            session = await seat.session()
            if lend_shell := getattr(session, "lend_shell", None):
                lend_shell(self._shell)
            with self._launch.request.steering.leading_to(partial(steer, session, recorder)):
                await take_turn(session, prompt, images, meter, note)
        await uninterrupted(self._tree.after_turn())

    @cached_property
    def _shell(self) -> AgentsShell | None:
        launch, tree = self._launch, self._tree
        if tree.tracker is None:
            return None
        return AgentsShell(
            tree.tracker, tree.project_file, launch.config, launch.state.folder, self._recorder.notice
        )

    async def _fall_back(self, because: str) -> Stage:
        self._budget.check(self._recorder.spent)
        await self._tree.after_turn()
        await self._launch.hand_over()
        self._rounds = 0
        self._prompter.hand_over(because)
        self._recorder.emit(FallbackStarted(agent=self._launch.seat.agent.name, because=because))
        return "turn"

    def _was_left_alone(self, verification: Verification) -> bool:
        """Where the user is waiting, what the agent may leave as it is goes back to it only once."""
        if not self._launch.request.guest:
            return False
        if not self._tree.was_edited:  # It would go back to work that the user had interrupted.
            return True
        *earlier, _ = self._recorder.report.attempts
        continued = self._store.find(self._recorder.continues) if self._recorder.continues else None
        before = earlier[-1].verification if earlier else continued and continued.report.verification
        return bool(before and repeats(verification, before))

    async def _keep_checkpoint(self, stage: Stage) -> None:
        # After a mere answer the report follows at once, and a checkpoint would only hold it up.
        ends_at_once = stage == "verify" and self._tree.is_surely_untouched and not self._recorder.continues
        if (durability := self._launch.request.durability) and not ends_at_once:
            self._recorder.save()
            checkpoint = Checkpoint(
                stage=stage,
                report=self._recorder.report,
                rounds=self._rounds,
                handovers=self._launch.handovers,
                failed_trees=tuple(self._verifier.failed_trees),
                patches=None,
                gap_round=self._extra.round,
            )
            if durability.may_move:
                checkpoint = replace(checkpoint, patches=await self._tree.as_patches(checkpoint.trees))
            await durability.keep(checkpoint)

    async def _resume(self, at: Checkpoint | None) -> Stage:
        """No checkpoint follows the last verification: a pass is only ever about the tree as it is now."""
        if at is None or (trees := await self._tree.go_on_at(at)) is None:
            return "turn"
        self._recorder.go_on_from(at.report)
        self._rounds = at.rounds
        self._verifier.failed_trees = [
            replace(f, tree=trees[f.tree]) for f in at.failed_trees if f.tree in trees
        ]
        self._extra.go_on_from(at.gap_round, trees)
        return at.stage


def _ran_out_of_time(verification: Verification) -> bool:
    return verification.verdict == "unverified" and any(r.code == "timeout" for r in verification.reasons)

"""The loop: recall, agent turn, what changed, verify, failures back to the agent, report, remember."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from longrein._core.concurrency import alongside, uninterrupted
from longrein._core.errors import LongreinError
from longrein._core.text import from_longrein, listing, one_line
from longrein._core.values import Event, Reason, reason_for
from longrein._tasks.loop.feedback import fix_prompt, handover, left_over, repeats, takeover, whose_files
from longrein._tasks.loop.gaps import Gaps
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.loop.turn import take_turn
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
from longrein._tasks.model.limits import Budget, BudgetMeter, Deadline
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
        self._gaps = Gaps(launch, recorder, self._tree)
        self._rounds = 0
        self._preamble = launch.request.preamble
        self._opening: str | None = "The task below was begun before the interruption. Finish it."
        """What introduces the work so far, if there is any. None once the agent has been given the task."""

    async def run(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            if self._memory:
                await stack.enter_async_context(self._memory.syncing())
            if self._launch.seat.may_write or self._recorder.start:  # It may have lost its access since.
                async with self._deadline.enforced():
                    await stack.enter_async_context(self._tree.held())
            # The agent goes before the tree is let go, since its last act may be an edit.
            stack.push_async_callback(self._launch.close_session)
            self._preamble = self._take_over() + self._reminder() + self._preamble
            async with self._tree.watched():
                stages = {"turn": self._turn, "verify": self._verify}
                stage: Stage | None = await self._resume(self._launch.request.resumes)
                while stage and (stage := await stages[stage]()):
                    await self._keep_checkpoint(stage)
        if (refused := self._recorder.report.refused) and not self._tree.was_edited:
            asks = self._launch.seat.options.access != "readonly"
            how = "Answer its requests at a terminal, or grant" if asks else "Grant"
            raise AgentError(
                f"The agent changed nothing, and was refused: {listing([*map(one_line, refused)])}.",
                f"{how} more with --allow-command or --access.",
                code="refused",
            )

    async def _turn(self) -> Stage:
        images = () if self._opening is None else self._spec.attachments.images
        try:
            await self._launch.seat.session()
            async with self._deadline.enforced(self._gaps.spare):
                prompt = await alongside(self._next_prompt(), self._tree.before_turn())
            await self._send(prompt, images)
        except AgentError as error:
            if self._gaps.is_open:
                await self._gaps.set_aside(error.cause)
                return "verify"
            if error.code != "rate-limit" or not self._launch.fallbacks:
                raise
            return await self._fall_back("was rate-limited")
        return "verify"

    async def _verify(self) -> Stage | None:
        if not self._spec.verify:
            return None
        gaps, began = self._gaps, time.monotonic()
        verification = await gaps.standing_pass() or await self._check()
        if gaps.is_open and _ran_out_of_time(verification):
            await gaps.set_aside("Its checks ran out of time.")
            return "verify"
        gaps.end()
        self._recorder.emit(VerificationCompleted(verification=verification))
        if gaps.was_set_aside or self._was_left_alone(verification):
            return None
        has_rounds = self._rounds < self._spec.fix_rounds
        if _left_to_fix(self._recorder.report, self._rounds) is None:
            may_go_on = has_rounds and not self._budget.exhausted_by(self._recorder.spent)
            took = time.monotonic() - began
            if not (may_go_on and gaps.begin(verification, took=took, left=self._deadline.left)):
                return None
        elif not has_rounds:
            return await self._fall_back("ran out of fix rounds") if self._launch.fallbacks else None
        self._budget.check(self._recorder.spent)
        self._rounds += 1
        self._recorder.emit(FixStarted(round=self._rounds, of=self._spec.fix_rounds))
        return "turn"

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

    async def _next_prompt(self) -> str:
        spec, memory, report = self._spec, self._memory, self._recorder.report
        others = whose_files(*self._tree.not_surely_the_agents)
        if self._opening is None and self._gaps.is_open:
            return from_longrein(self._gaps.prompt + others)
        if self._opening is None and report.verification:
            recalled = await memory.about_failures(report.verification.failures) if memory else ""
            to_fix = _left_to_fix(report, self._rounds - 1) or ""
            return recalled + from_longrein(to_fix + others)
        so_far = handover(report, self._opening or "") if report.attempts or self._launch.handovers else ""
        so_far = "\n\n".join(filter(None, (so_far, self._gaps.prompt)))
        if so_far and not self._launch.handovers:  # Else they may be what the last agent's commands wrote.
            so_far += others
        recalled = await memory.about_prompt(spec.prompt) if memory else ""
        self._opening = None
        return self._preamble + from_longrein(so_far) + recalled + spec.prompt + spec.attachments.text

    async def _send(self, prompt: str, images: Sequence[Image]) -> None:
        recorder, seat = self._recorder, self._launch.seat
        meter = BudgetMeter(self._budget, seat.agent.name, recorder.spent, recorder.notice)

        def note(event: Event) -> None:
            self._tree.see(event)
            if not isinstance(event, EditBegins):
                recorder.emit(event)

        async with self._deadline.enforced(self._gaps.spare):
            session = await seat.session()
            if lend_shell := getattr(session, "lend_shell", None):
                lend_shell(self._shell)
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
        self._rounds, self._preamble = 0, ""
        self._opening = f"Another agent began the task below, and {because}. Finish it."
        self._recorder.emit(FallbackStarted(agent=self._launch.seat.agent.name, because=because))
        if self._memory:
            self._memory.new_session()
        return "turn"

    def _take_over(self) -> str:
        """What the agent is told first, if the conversation so far was another's."""
        if (last := self._launch.taken_over) is None:
            return ""
        message = f"{self._launch.seat.agent.name} takes over task {last.report.id} from {last.report.agent}."
        self._recorder.notice("taken-over", f"{message} It is told what was said.")
        return from_longrein(takeover([record.report for record in self._store.conversation(last)]))

    def _reminder(self) -> str:
        """The user saw the last turn's verdict, and may speak of it. The agent did not."""
        last = self._launch.previous.report if self._launch.request.guest and self._launch.previous else None
        return from_longrein(left_over(last)) if last else ""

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
                gap_round=self._gaps.round,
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
        self._gaps.go_on_from(at.gap_round, trees)
        return at.stage


def _ran_out_of_time(verification: Verification) -> bool:
    return verification.verdict == "unverified" and any(r.code == "timeout" for r in verification.reasons)


def _left_to_fix(report: Report, rounds: int) -> str | None:
    """After that many rounds of the present agent's. It is told only once of what failed before the task."""
    *earlier, last = (attempt.verification for attempt in report.attempts[-1 - rounds :])
    was_told = any(failure.preexisting for each in earlier if each for failure in each.failures)
    # A run that ended early may not have met them. Alone, they are not worth a further round.
    is_due = not rounds or any(not failure.preexisting for failure in (last.failures if last else ()))
    return fix_prompt(last, mention_old=is_due and not was_told) if last else None

"""The loop: recall, agent turn, what changed, verify, failures back to the agent, report, remember."""

import asyncio
import contextlib
from collections.abc import Sequence

from longrein._core.concurrency import uninterrupted
from longrein._core.errors import LongreinError
from longrein._core.text import from_longrein, listing, one_line
from longrein._core.values import Event, Reason, reason_for
from longrein._tasks.loop.feedback import fix_prompt, handover, takeover, whose_files
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.loop.turn import take_turn
from longrein._tasks.memory.recall import TaskMemory
from longrein._tasks.model.events import Emit, FallbackStarted, FixStarted, TaskCompleted, TaskStarted
from longrein._tasks.model.limits import BudgetMeter, Deadline
from longrein._tasks.model.report import Report
from longrein._tasks.proof.verifier import Verifier
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree.working_tree import WorkingTree
from longrein.agents import AgentError, Image
from longrein.agents._internal import EditBegins


async def run_task(launch: Launch, emit: Emit) -> Report:
    """Whatever happens is in the report, a cancellation of this coroutine included."""
    store = TaskStore(launch.state)
    recorder = Recorder(launch, store, emit)
    memory = TaskMemory(launch, store, recorder) if launch.request.memory else None
    with store.running.mark(launch.id):
        recorder.save()
        recorder.emit(TaskStarted(id=launch.id, agent=launch.agent.name, access=launch.options.access))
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
    def __init__(
        self, launch: Launch, store: TaskStore, recorder: Recorder, memory: TaskMemory | None
    ) -> None:
        self._launch = launch
        self._request = launch.request
        self._store = store
        self._recorder = recorder
        self._memory = memory
        self._deadline = Deadline(launch.options.timeout)
        self._tree = WorkingTree(launch, store, recorder)
        self._verifier = Verifier(launch, store, recorder, self._tree, memory)

    async def run(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            if self._memory:
                await stack.enter_async_context(self._memory.syncing())
            if self._launch.may_write:
                async with self._deadline.enforced():
                    await stack.enter_async_context(self._tree.held())
            # The agent goes before the tree is let go, since its last act may be an edit.
            stack.push_async_callback(self._launch.close_session)
            preamble = self._take_over() + self._request.preamble
            async with self._tree.watched():
                while because := await self._work_until_stuck(preamble):
                    preamble = await self._fall_back(because)
        if (refused := self._recorder.report.refused) and not self._tree.was_edited:
            asks = self._launch.options.access != "readonly"
            how = "Answer its requests at a terminal, or grant" if asks else "Grant"
            raise AgentError(
                f"The agent changed nothing, and was refused: {listing([*map(one_line, refused)])}.",
                f"{how} more with --allow-command or --access.",
                code="refused",
            )

    def _take_over(self) -> str:
        """What the agent is told first, if the conversation so far was another's."""
        if (last := self._launch.taken_over) is None:
            return ""
        message = f"{self._launch.agent.name} takes over task {last.report.id} from {last.report.agent}."
        self._recorder.notice("taken-over", f"{message} It is told what was said.")
        return from_longrein(takeover([record.report for record in self._store.conversation(last)]))

    async def _work_until_stuck(self, preamble: str) -> str | None:
        """Why the next agent should take over, if there is one and it should."""
        try:
            because = None if await self._work(preamble) else "ran out of fix rounds"
        except AgentError as error:
            if error.code != "rate-limit" or not self._launch.fallbacks:
                raise
            because = "was rate-limited"
        return because if self._launch.fallbacks else None

    async def _work(self, preamble: str) -> bool:
        """One agent's attempts. False if something is left that an agent could fix."""
        request, memory, attached = self._request, self._memory, self._request.attachments
        await self._launch.session()
        async with self._deadline.enforced():
            recalled = await memory.about_prompt(request.prompt) if memory else ""
        await self._turn(preamble + recalled + request.prompt + attached.text, attached.images)
        if not request.verify:
            return True
        rounds, mention_old = 0, True
        while True:
            verification = await self._verifier.verify(timeout=self._deadline.left)
            prompt = fix_prompt(verification, mention_old=mention_old)
            if prompt is None or rounds == request.fix_rounds:
                return prompt is None
            rounds += 1
            mention_old &= not any(failure.preexisting for failure in verification.failures)
            request.budget.check(self._recorder.spent)
            self._recorder.emit(FixStarted(round=rounds, of=request.fix_rounds))
            recalled = await memory.about_failures(verification.failures) if memory else ""
            await self._turn(
                recalled + from_longrein(prompt + whose_files(*self._tree.not_surely_the_agents))
            )

    async def _turn(self, prompt: str, images: Sequence[Image] = ()) -> None:
        recorder, session = self._recorder, await self._launch.session()
        meter = BudgetMeter(self._request.budget, self._launch.agent.name, recorder.spent, recorder.notice)

        def note(event: Event) -> None:
            self._tree.see(event)
            if not isinstance(event, EditBegins):
                recorder.emit(event)

        async with self._deadline.enforced():
            await self._tree.before_turn()
            await take_turn(session, prompt, images, meter, note)
        await uninterrupted(self._tree.after_turn())

    async def _fall_back(self, because: str) -> str:
        """Returns what the next agent is told first."""
        self._request.budget.check(self._recorder.spent)
        await self._tree.after_turn()
        preamble = from_longrein(handover(self._recorder.report, because))
        await self._launch.hand_over()
        self._recorder.emit(FallbackStarted(agent=self._launch.agent.name, because=because))
        if self._memory:
            self._memory.new_session()
        return preamble

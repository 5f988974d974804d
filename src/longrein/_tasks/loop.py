"""The loop: recall, agent turn, what changed, verify, failures back to the agent, report, remember."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace

from longrein._core import locks
from longrein._core.concurrency import abandon, first_of, settled, uninterrupted
from longrein._core.errors import LongreinError
from longrein._core.text import from_longrein, listing, one_line
from longrein._core.values import Reason
from longrein._git.snapshots import Snapshots
from longrein._git.trees import Trees
from longrein._tasks.feedback import fix_prompt, handover
from longrein._tasks.launch import Launch
from longrein._tasks.limits import Watch
from longrein._tasks.orphans import clean_up_after_killed_tasks
from longrein._tasks.recorder import Emit, Recorder
from longrein._tasks.remembering import Remembering
from longrein._tasks.report import (
    FixRoundStarted,
    HandedOver,
    Report,
    TaskCompleted,
    TaskStarted,
    VerificationCompleted,
    VerificationStarted,
)
from longrein._tasks.store import Start, Store
from longrein._tasks.tracking import Tracker
from longrein.agents import AgentError, FileChanged, Image, Session, ToolStarted, TurnCompleted, UsageUpdated
from longrein.agents._session import out_of_time
from longrein.verify import Failure, Verification
from longrein.verify._options import Options
from longrein.verify._project_file import read_project_file

_CANCEL_GRACE = 10.0
_LOOK_EVERY = 0.25


async def run_task(launch: Launch, emit: Emit) -> Report:
    """Whatever happens is in the report, a cancellation of this coroutine included."""
    store = Store(launch.state)
    recorder = Recorder(launch, store, emit)
    memory = Remembering(launch, store, recorder) if launch.request.memory else None
    with store.running(recorder.report.id):
        recorder.save()
        recorder.emit(
            TaskStarted(id=recorder.report.id, agent=launch.agent.name, access=launch.options.access)
        )
        try:
            with _stoppable(store, recorder.report.id):
                await _Loop(launch, store, recorder, memory).run()
        except asyncio.CancelledError:
            recorder.update(status="cancelled")
        except LongreinError as error:
            recorder.update(status="error", error=Reason.of(error))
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


@contextlib.contextmanager
def _stoppable(store: Store, task_id: str) -> Iterator[None]:
    """By any process. A signal would reach the whole of a program that runs tasks as a library."""
    loop, running = asyncio.get_running_loop(), asyncio.current_task()

    timer: asyncio.TimerHandle

    def look() -> None:
        nonlocal timer
        if running and store.is_asked_to_stop(task_id):
            running.cancel()
        else:
            timer = loop.call_later(_LOOK_EVERY, look)

    timer = loop.call_later(_LOOK_EVERY, look)
    try:
        yield
    finally:
        timer.cancel()


class _Loop:
    def __init__(self, launch: Launch, store: Store, recorder: Recorder, memory: Remembering | None) -> None:
        self._launch = launch
        self._memory = memory
        self._request = launch.request
        self._store = store
        self._recorder = recorder
        self._deadline = time.monotonic() + launch.options.timeout
        self._tracker: Tracker | None = None
        self._reported: set[str] = set()
        self._used_tools = False
        self._mentioned_old = False
        self._project_file: bytes | None = None
        self._base_findings: dict[str, tuple[tuple[Failure, ...], bool]] = {}
        self._failed_trees: list[tuple[str, Verification]] = []

    async def run(self) -> None:
        request, memory = self._request, self._memory
        async with contextlib.AsyncExitStack() as stack:
            if memory:
                await stack.enter_async_context(memory.syncing())
            if self._launch.may_write:
                async with self._in_time():
                    await stack.enter_async_context(self._sole_writer())
            stack.push_async_callback(self._launch.close_session)
            preamble = request.preamble
            while because := await self._until_done_or_stuck(preamble):
                preamble = from_longrein(handover(self._recorder.report, because))
                self._check_budget()
                await self._note_changes()
                await self._launch.hand_over()
                self._recorder.emit(HandedOver(agent=self._launch.agent.name, because=because))
                self._mentioned_old = False
                if memory:
                    memory.new_session()
        report = self._recorder.report
        if report.refused and not (self._tracker.touched if self._tracker else ()) and not self._reported:
            cause = (
                f"The agent changed nothing, and was refused: {listing([*map(one_line, report.refused)])}."
            )
            remedy = "Answer its requests at a terminal, or grant more with --allow-command or --access."
            raise AgentError(cause, remedy, code="refused")

    async def _until_done_or_stuck(self, preamble: str) -> str | None:
        """Why the next agent should take over, if there is one and it should."""
        try:
            because = None if await self._converse(preamble) else "ran out of fix rounds"
        except AgentError as error:
            if error.code != "rate-limit" or not self._launch.fallbacks:
                raise
            because = "was rate-limited"
        return because if self._launch.fallbacks else None

    async def _converse(self, preamble: str) -> bool:
        """False if something is left that an agent could fix."""
        request, memory, session = self._request, self._memory, await self._launch.session()
        async with self._in_time():
            background = await memory.about_prompt(request.prompt) if memory else ""
        attached = request.attachments
        await self._turn(session, preamble + background + request.prompt + attached.text, attached.images)
        for fix_round in range(1, request.fix_rounds + 2) if request.verify else ():
            verification = await self._verify()
            prompt = fix_prompt(verification, mention_old=not self._mentioned_old)
            self._mentioned_old |= any(failure.preexisting for failure in verification.failures)
            if prompt is None or fix_round > request.fix_rounds:
                return prompt is None
            self._check_budget()
            self._recorder.emit(FixRoundStarted(round=fix_round, of=request.fix_rounds))
            background = await memory.about_failures(verification.failures) if memory else ""
            await self._turn(session, background + from_longrein(prompt), ())
        return True

    def _check_budget(self) -> None:
        if error := self._request.budget.exhausted_by(self._recorder.report.usage):
            raise error

    @contextlib.asynccontextmanager
    async def _sole_writer(self) -> AsyncIterator[None]:
        """Hold the tree and track it. This outlasts the agent, whose last words may be edits."""
        recorder, repository = self._recorder, self._launch.repository

        def waiting() -> None:
            recorder.notice("waiting", "Another task is writing in this working tree. Waiting for it to end.")

        async with locks.working_tree(self._launch.options.project, self._launch.state.folder, waiting):
            clean_up_after_killed_tasks(self._store)
            self._project_file = read_project_file(self._launch.options.project)
            with contextlib.ExitStack() as stack:
                if repository:
                    trees = Trees(await repository.unfiltered(), self._store.snapshots_of(recorder.report.id))
                    self._tracker = Tracker(stack.enter_context(Snapshots(trees)))
                    if start := recorder.start:
                        self._project_file = (
                            start.project_file.encode("latin-1") if start.project_file else None
                        )
                        await uninterrupted(self._tracker.go_on_from(start.tree, start.at_ns))
                        self._used_tools = True
                try:
                    yield
                finally:
                    await uninterrupted(self._keep_changes())

    async def _keep_changes(self) -> None:
        await self._note_changes()
        if self._tracker:
            recorder = self._recorder
            if recorder.start and not self._tracker.changes:  # Its snapshot is about to go.
                recorder.start = None
                recorder.save()
            delta = recorder.delta = await self._tracker.finish()
            recorder.start = replace(recorder.start, tree=delta.before) if recorder.start and delta else None
        if worktree := self._launch.worktree:
            from longrein._tasks.landing import title_of
            from longrein._tasks.worktrees import Worktrees

            message = title_of(self._recorder.report)
            self._recorder.commit = await Worktrees(self._launch.state).save(worktree, message)

    async def _turn(self, session: Session, prompt: str, images: tuple[Image, ...]) -> None:
        watch = Watch(self._request.budget, self._recorder.report, self._recorder.notice)
        async with self._in_time():
            if self._tracker:
                await self._tracker.before_turn()
                if self._request.id and not self._recorder.start:
                    checks = self._project_file.decode("latin-1") if self._project_file else None
                    self._recorder.start = Start(tree=self._tracker.first, project_file=checks)
                    self._recorder.save()
            listening = asyncio.create_task(self._listen(session, prompt, images, watch))
            try:
                await first_of(listening, watch.overrun)
            finally:
                if not listening.done():
                    await uninterrupted(_cancel_turn(session, listening))
        if watch.overrun.done() and (listening.cancelled() or listening.result().status == "cancelled"):
            self._check_budget()  # The turn's closing figures are the better ones.
            raise watch.overrun.result()
        end = listening.result()
        if end.error:
            raise AgentError(end.error.message, code=end.error.code)
        if end.status == "cancelled":
            raise asyncio.CancelledError
        await uninterrupted(self._note_changes())

    async def _listen(
        self, session: Session, prompt: str, images: tuple[Image, ...], watch: Watch
    ) -> TurnCompleted:
        end = None
        async for event in session.send(prompt, images=images):
            watch.see(event)
            if isinstance(event, UsageUpdated):
                continue
            if isinstance(event, FileChanged):
                self._reported.add(event.path)
                if self._tracker:
                    self._tracker.explain(event.path)
            elif isinstance(event, ToolStarted):
                self._used_tools = True
            elif isinstance(event, TurnCompleted):
                end = event
            self._recorder.emit(event)
        if end is None:
            raise AgentError(
                "The agent's turn had no end.", "Report this to its adapter's author.", code="protocol"
            )
        return end

    async def _note_changes(self) -> None:
        if self._tracker:
            await self._tracker.after_turn()
            self._recorder.update(changed_files=tuple(change.path for change in self._tracker.changes))
        else:
            self._recorder.update(changed_files=tuple(sorted(self._reported)))

    async def _verify(self) -> Verification:
        recorder, tracker = self._recorder, self._tracker
        unseen = await tracker.unseen() if tracker and self._used_tools else []
        if unseen:
            recorder.notice(
                "unseen", f"Git does not track {listing(unseen)}, so `diff` and `undo` leave them out."
            )
        if tracker and (changed := (*tracker.touched, *unseen)):
            verification = await self._check(tracker, changed)
        elif tracker is None and self._launch.may_write:
            message = "Outside a git repository, what changed is unknown. Run `git init` to have it verified."
            verification = Verification(
                verdict="unverified", reasons=(Reason(code="unsupported", message=message),)
            )
        else:
            verification = Verification(
                verdict="skipped", reasons=(Reason(code="no-change", message="Nothing changed."),)
            )
        if verification.verdict == "skipped" and (failed := self._launch.continues_failed_task):
            message = (
                f"Task {failed} failed, and no code has changed in this one. `longrein verify` checks again."
            )
            recorder.notice("still-failing", message)
        recorder.emit(VerificationCompleted(verification=verification))
        return verification

    async def _check(self, tracker: Tracker, changed: tuple[str, ...]) -> Verification:
        from longrein.verify._contract import Setback, Subject
        from longrein.verify._engine import verify

        self._recorder.emit(VerificationStarted(changed_files=changed))
        subject = Subject(
            trees=tracker.trees,
            tree=tracker.latest,
            changes=tracker.changes,
            changed=changed,
            base=tracker.first,
            project_file=self._project_file,
            base_findings=self._base_findings,
            setbacks=[Setback(tree=tree, failures=failed.failures) for tree, failed in self._failed_trees],
        )
        options = Options(
            allow_test_changes=self._request.allow_test_changes,
            timeout=max(self._deadline - time.monotonic(), 0.001),
            coverage=self._request.coverage,
            confine=self._launch.confine,
            on_event=self._recorder.emit,
            state=self._launch.state.folder,
        )
        verification = await verify(subject, options)
        if verification.confined is False:
            message = "Builds and tests ran the agent's code unconfined, with your permissions."
            remedy = "" if self._launch.confine == "off" else " On Linux, bubblewrap would confine them."
            self._recorder.notice("unconfined", message + remedy, once_per_project=True)
        if verification.verdict == "failed":
            self._failed_trees.append((tracker.latest, verification))
        elif verification.verdict == "passed" and self._memory:
            await self._memory.learn(tracker, self._failed_trees, verification)
        return verification

    @contextlib.asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                yield
        except TimeoutError:
            raise out_of_time(self._launch.options.timeout) from None


async def _cancel_turn(session: Session, listening: asyncio.Task[TurnCompleted]) -> None:
    """Go on listening meanwhile, so that the turn's text and usage are not lost."""
    await asyncio.sleep(0)  # The turn must have begun before it can be cancelled.
    await session.cancel()
    await settled(listening, _CANCEL_GRACE)
    await abandon(listening)

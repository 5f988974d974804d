"""Tasks from Python."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

from longrein._core.concurrency import abandon, block_on, settled
from longrein._core.errors import UsageError
from longrein._core.values import Event
from longrein._tasks.loop import run_task
from longrein._tasks.report import Report
from longrein._tasks.request import FIX_ROUNDS, Request, read_attachments
from longrein.agents import Access, Agent, Approve, SessionOptions
from longrein.agents._contract import IDLE_TIMEOUT, TOTAL_TIMEOUT, Answer


class TaskOptions(TypedDict, total=False):
    """The keyword arguments of `run` and `start`."""

    project: str | os.PathLike[str]
    agent: str | Agent | None
    model: str | None
    access: Access
    allow_commands: Sequence[str]
    approve: Approve | None
    answer: Answer | None
    continue_last: bool
    session: str | None
    attachments: Sequence[str | os.PathLike[str]]
    fix_rounds: int
    verify: bool
    allow_test_changes: bool
    timeout: float
    idle_timeout: float
    pass_env: Sequence[str]


class Task:
    """A running task. Iterate over it for its events; none is lost by starting late."""

    def __init__(self, request: Request) -> None:
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._begun: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._running = asyncio.create_task(run_task(request, self._emit))
        self._running.add_done_callback(lambda _: self._emit(None))

    async def __aiter__(self) -> AsyncIterator[Event]:
        while (event := await self._events.get()) is not None:
            yield event
        self._events.put_nowait(None)  # For the next reader.
        self._running.result()

    async def report(self) -> Report:
        """Wait for the end."""
        await settled(self._running, None)
        return self._running.result()

    async def cancel(self) -> None:
        """Stop the agent or the checks. The changes so far stay, and the report lists them."""
        await abandon(self._running)

    def _emit(self, event: Event | None) -> None:
        self._events.put_nowait(event)
        if not self._begun.done():
            self._begun.set_result(None)


@contextlib.asynccontextmanager
async def start(prompt: str, **options: Unpack[TaskOptions]) -> AsyncIterator[Task]:
    """Start a task. Leaving the block cancels it if it has not ended."""
    task = Task(make_request(prompt, **options))
    try:
        await task._begun
        if task._running.done():
            task._running.result()  # Bad input raises here.
        yield task
    finally:
        await task.cancel()


def run(
    prompt: str, *, on_event: Callable[[Event], None] | None = None, **options: Unpack[TaskOptions]
) -> Report:
    """Run a task to its end. Bad input raises `UsageError`; every other outcome is in the report."""

    async def follow() -> Report:
        async with start(prompt, **options) as task:
            async for event in task:
                if on_event:
                    on_event(event)
            return await task.report()

    return block_on(follow())


def make_request(prompt: str, *, inherit_env: bool = False, **options: Unpack[TaskOptions]) -> Request:
    if unknown := options.keys() - TaskOptions.__annotations__.keys():
        raise TypeError(
            f"Unknown argument {min(unknown)!r}. Known: {', '.join(TaskOptions.__annotations__)}."
        )
    if isinstance(attachments := options.get("attachments", ()), str | os.PathLike):
        raise UsageError("attachments takes a list of files.", f"Write [{os.fspath(attachments)!r}].")
    return Request(
        prompt=prompt,
        session=SessionOptions(
            project=Path(options.get("project", ".")),
            access=options.get("access", "read-write"),
            model=options.get("model"),
            session_id=options.get("session"),
            allow_commands=options.get("allow_commands", ()),
            approve=options.get("approve"),
            answer=options.get("answer"),
            inherit_env=inherit_env,
            pass_env=options.get("pass_env", ()),
            timeout=options.get("timeout", TOTAL_TIMEOUT),
            idle_timeout=options.get("idle_timeout", IDLE_TIMEOUT),
        ),
        agent=options.get("agent"),
        continue_last=options.get("continue_last", False),
        attachments=read_attachments(attachments),
        fix_rounds=options.get("fix_rounds", FIX_ROUNDS),
        verify=options.get("verify", True),
        allow_test_changes=options.get("allow_test_changes", False),
    )

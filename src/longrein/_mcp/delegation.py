"""One agent hands a task or a review to another, within what the user's config allows."""

import asyncio
import time
from pathlib import Path
from typing import Annotated, Any, get_args

from mcp.server.mcpserver import Context
from pydantic import Field

from longrein._config import Config
from longrein._core.concurrency import abandon, first_of, settled
from longrein._core.errors import UsageError
from longrein._core.text import one_line, shorten
from longrein._core.values import Event
from longrein._git.repository import repository_at
from longrein._mcp.answers import HEARTBEAT, as_text, brief, explained
from longrein._tasks.model.events import TaskStarted
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.model.reviews import review_of_the_branch
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.tasks import Tasks
from longrein.agents import Access

_LEVELS = get_args(Access)
_STEPS_SHOWN = 30
_ANSWER_LIMIT = 20_000
_STEPS = ("tool.started", "notice", "approval.resolved", "verification.completed", "fix.started")
_TaskId = Annotated[str, Field(description="As `delegate` returned it.")]


class Delegation:
    def __init__(self, tasks: Tasks, project: Path, config: Config) -> None:
        assert config.delegation
        self._tasks = tasks
        self._project = project
        self._config = config
        self._allowed = config.delegation
        self._running: list[asyncio.Task[Report]] = []
        self._by_id: dict[str, asyncio.Task[Report]] = {}

    @property
    def description(self) -> str:
        return (
            "Hand a task, or a review of the current change, to another coding agent. It sees nothing of "
            "this conversation. What it changes is built and tested. Returns an id for `follow_task`.\n\n"
            f"Agents: {', '.join(self._agents)}. The most access that it can have is {self._allowed.access}."
        )

    async def close(self) -> None:
        await abandon(*self._running)

    async def delegate(
        self,
        agent: str,
        prompt: Annotated[str, Field(description="The whole task, or what the review should look at.")],
        review: Annotated[bool, Field(description="It gets the diff, and can only read.")] = False,
        base: Annotated[str | None, Field(description="For a review. Default: the default branch.")] = None,
        access: Annotated[Access | None, Field(description="Default: the most that it can have.")] = None,
        worktree: Annotated[bool, Field(description="Work on a branch and in a folder of its own.")] = False,
    ) -> str:
        with explained():
            self._check_allowed(agent, level := "readonly" if review else access or self._allowed.access)
            if review:
                spec = await review_of_the_branch(await repository_at(self._project), agent, prompt, base)
            else:
                spec = TaskSpec(
                    prompt=prompt,
                    project=self._project,
                    agents=(agent,),
                    access=level,
                    worktree=worktree,
                    close_gaps=True,
                )
            task_id = await self._start(TaskRequest(spec=spec, config=self._config, is_delegated=True))
        return as_text({"id": task_id, "agent": agent, "access": level})

    async def follow_task(
        self,
        context: Context,
        id: _TaskId,  # noqa: A002
        after: Annotated[int, Field(description="The `cursor` of the last answer.")] = 0,
        wait: Annotated[float, Field(ge=0, le=3600, description="Seconds to wait for its end.")] = 50,
    ) -> str:
        """Wait for a delegated task. Returns its report if it has ended, and else its latest steps.

        The other agent's `text` is its own account. Only the verdict `passed` means that a change works.
        """
        with explained():
            running, deadline, beats = self._task(id), time.monotonic() + wait, 0
            while (left := deadline - time.monotonic()) > 0 and not await settled(
                running, min(left, HEARTBEAT)
            ):
                await context.report_progress(beats := beats + 1, message="working")
            if running.done():
                return as_text(_outline(running.result()))
            events = await self._tasks.events(id, after)
        steps = [
            one_line(
                " ".join([event.type, *(str(v) for k, v in event.data.items() if k not in ("id", "input"))])
            )
            for event in events
            if event.type in _STEPS
        ]
        cursor = events[-1].number if events else after
        return as_text({"id": id, "status": "running", "steps": steps[-_STEPS_SHOWN:], "cursor": cursor})

    async def cancel_task(self, id: _TaskId) -> str:  # noqa: A002
        """Stop a delegated task. What it has changed stays, and its report lists that."""
        with explained():
            await abandon(running := self._task(id))
            return as_text(_outline(running.result()))

    @property
    def _agents(self) -> list[str]:
        return [*self._allowed.agents] or self._config.installed_agents()

    def _check_allowed(self, agent: str, level: Access) -> None:
        if agent not in self._agents:
            raise UsageError(f"No task can go to {agent!r}.", f"Choose one of: {', '.join(self._agents)}.")
        if _LEVELS.index(level) > _LEVELS.index(self._allowed.access):
            raise UsageError(f"The user allows at most {self._allowed.access}.", "Ask for no more than that.")

    async def _start(self, request: TaskRequest) -> str:
        self._running = [task for task in self._running if not task.done()]
        if len(self._running) >= self._allowed.max_running:
            raise UsageError(f"The user allows {self._allowed.max_running} at once.", "Wait for one to end.")
        started: asyncio.Future[str] = asyncio.get_running_loop().create_future()

        def note(event: Event) -> None:
            if isinstance(event, TaskStarted):
                started.set_result(event.id)

        self._running.append(running := asyncio.create_task(self._tasks.run(request, note)))
        await first_of(started, running)
        task_id = started.result() if started.done() else running.result().id
        self._by_id[task_id] = running
        return task_id

    def _task(self, task_id: str) -> asyncio.Task[Report]:
        if task_id not in self._by_id:
            raise UsageError(f"You delegated no task {task_id!r}.", "Give the id that `delegate` returned.")
        return self._by_id[task_id]


def _outline(report: Report) -> dict[str, Any]:
    whole = report.to_dict()
    kept = (
        "id",
        "agent",
        "status",
        "verdict",
        "grade",
        "changed_files",
        "error",
        "refused",
        "branch",
        "usage",
    )
    return {
        **{name: whole[name] for name in kept},
        "text": shorten(report.text, _ANSWER_LIMIT),
        "verification": report.verification and brief(report.verification),
    }

"""From a request to an agent that is starting.

This comes first and imports little, so that the rest of longrein loads while the agent does.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._config import load_config
from longrein._core.errors import UsageError
from longrein._core.text import listing, one_line
from longrein._core.values import Reason
from longrein._git.repository import Repository, find_repository
from longrein._tasks.loop.seat import Seat
from longrein._tasks.model.request import TaskRequest, new_task_id
from longrein._tasks.model.spec import TaskSpec, Thread
from longrein._tasks.store.database import State
from longrein._tasks.store.projects import ProjectFacts
from longrein.agents import Agent, SessionOptions
from longrein.agents._internal import LaunchOptions, choose, default_agent, find_agent

if TYPE_CHECKING:
    from longrein._tasks.store.records import Record
    from longrein._tasks.worktrees.checkouts import Worktree
    from longrein.memory._internal import RecordedSession


class Launch:
    """A request with its project, agent and session settled."""

    def __init__(
        self, request: TaskRequest, options: SessionOptions, state: State, repository: Repository | None
    ) -> None:
        spec, root = request.spec, repository.root if repository else options.project
        self.id = request.durability.id if request.durability else new_task_id()
        self.request = request
        self.spec = spec
        self.root = root
        """The user's checkout. `seat.options.project` is where the agent works."""
        self.worktree: Worktree | None = None
        self.state = state
        self.repository = repository
        self.project = ProjectFacts(state, root)
        self.config = config = request.config or load_config(state.folder)
        if spec.verify and (root / "longrein.toml").is_file():  # Wrong, it should cost no turn.
            from longrein.verify._internal import parse_project_file, read_project_file

            parse_project_file(read_project_file(root))
        self.handovers = request.resumes.handovers if request.resumes else 0
        first, *fallbacks = request.lineup[self.handovers :]
        named, model = choose(first, None if self.handovers else spec.model, config.agents)
        self.notices = [_about_cut(spec.attachments.cut)] if spec.attachments.cut else []
        """What was found before the task had anyone to tell."""
        if own := _own_session(request, named, state, root):
            named, spec = (
                named or find_agent(own.agent, config.agents),
                replace(spec, continue_last=False, session_id=own.id),
            )
            options = replace(options, project=own.folder) if own.folder.is_dir() else options
            about = one_line(own.first_words, 60)
            self.notices.append(
                Reason(code="adopted", message=f"Going on with your own {own.agent} session: {about}")
            )
        agent, session_id, earlier = _settle(named, spec, state, root, config.agents)
        self.reviewer = _reviewer(request, config.agents)
        """With its model."""
        last = earlier.report if earlier else None
        self.previous = earlier if last and last.project == str(root) else None
        """The session's last task."""
        if self.previous and not spec.thread:
            self.spec = replace(self.spec, thread=_thread_of(state, self.previous))
        if thread := self.spec.thread:
            from longrein._github.tokens import withhold_tokens

            withhold_tokens((*spec.pass_env, *config.pass_env))
        self.taken_over = earlier if session_id is None else None
        """That task, if it was another agent's, whose session this one cannot resume."""
        self.fallbacks = [choose(fallback, None, config.agents)[0] for fallback in fallbacks]
        latest = request.resumes.report if request.resumes else last
        self._last_branch = latest.branch if latest else None
        stays_readonly = spec.plan or (last and last.access == "readonly" and spec.access is None)
        may_edit = options.access == "read-write" and not stays_readonly and not request.guest
        is_a_programs = request.approve is not None and not request.asks_a_person
        runs_checks = spec.verify and config.verify.agent_runs_checks and (spec.sandbox or not is_a_programs)
        granted = replace(
            LaunchOptions.of(options),
            running_usage=True,
            announces_edits=True,
            access="readonly" if stays_readonly else options.access,
            project=root,
            cwd=options.project,
            model=model,
            pass_env=(*spec.pass_env, *config.pass_env),
            state=state.folder,
            session_id=session_id,
            trusted=self.project.trusted and not (thread and thread.is_foreign),
            allow_commands=()
            if spec.plan
            else (*spec.allow_commands, *(request.usual_commands if may_edit else ())),
            allow_rules=self.project.rules,
            asks_a_person=request.asks_a_person,
            runs_checks=may_edit and runs_checks and repository is not None,
            sandbox=may_edit and spec.sandbox,
        )
        self.seat = Seat(agent, granted, request.open_session)

    @property
    def source(self) -> Repository:
        """That of the user's checkout, for a task in git."""
        assert self.repository
        return self.worktree.source if self.worktree else self.repository

    async def move_into_worktree(self) -> None:
        """The one that it was in before an interruption, or that of the session's last task."""
        start = self.spec.thread.commit if self.spec.thread and not self._last_branch else None
        if self.request.guest or not (self.spec.worktree or self._last_branch or start):
            return
        from longrein._tasks.worktrees.checkouts import Worktrees

        if self.repository is None:
            raise UsageError(
                f"{self.root} is not a git repository, so it has no worktrees.", "Run `git init`."
            )
        worktrees = Worktrees(self.state)
        worktree = worktrees.find(self._last_branch) or worktrees.find(f"longrein/{self.id}")
        if worktree is None and not (self.spec.worktree or start):
            raise UsageError("That session's worktree was removed.", "Add --worktree to go on in a new one.")
        if worktree is None:
            await worktrees.remove_old()
        at = self.spec.thread.commit if self.spec.thread else None
        self.worktree = worktree or await worktrees.create(self.repository, self.id, at=at)
        self.repository = await worktrees.check_out(self.worktree)
        folder = self.repository.root / self.seat.options.folder.relative_to(self.root)
        self.seat.options = replace(
            self.seat.options, project=self.repository.root, cwd=folder if folder.is_dir() else None
        )

    async def check_sandbox(self) -> None:
        if not self.spec.sandbox:
            return
        from longrein.verify._internal import bubblewrap

        if self.repository is None:
            raise UsageError("Outside a git repository there is no sandbox.", "Run `git init`.")
        is_off = self.config.confine == "off"
        if problem := 'verify.confine is "off".' if is_off else await bubblewrap.problem(os.environ):
            raise UsageError(
                "Commands cannot be confined here, so there is no sandbox.", problem, code="confined"
            )

    async def hand_over(self) -> None:
        """To the next fallback, in a new session."""
        await self.close_session()
        options = replace(self.seat.options, model=None, session_id=None)
        self.seat = Seat(self.fallbacks.pop(0) or self.seat.agent, options, self.request.open_session)
        self.handovers += 1

    async def close_session(self) -> None:
        await self.seat.leave()


@contextlib.asynccontextmanager
async def launched(request: TaskRequest, state_folder: Path) -> AsyncIterator[Launch]:
    """Raises `UsageError` before anything starts."""
    options = request.session_options()
    with State(state_folder) as state:
        launch = Launch(request, options, state, await find_repository(options.project))
        await launch.check_sandbox()
        await launch.move_into_worktree()
        try:
            # A session to resume may still be in use by the task that holds the tree, so it waits.
            if launch.seat.options.session_id is None and request.resumes is None:
                await launch.seat.session()
                await asyncio.sleep(0.001)  # Lets the process start before imports take up the loop.
            yield launch
        finally:
            await launch.close_session()


def _thread_of(state: State, task: "Record") -> Thread | None:
    from longrein._tasks.store.records import TaskStore

    return spec.thread if (spec := TaskStore(state).spec(task.report.id)) else None


def check_agents(request: TaskRequest, state_folder: Path) -> None:
    """Raises `UsageError` for a name that no agent has."""
    configured = (request.config or load_config(state_folder)).agents
    for agent in request.lineup:
        choose(agent, None, configured)
    _reviewer(request, configured)


def _reviewer(request: TaskRequest, configured: Sequence[Agent]) -> tuple[Agent, str | None] | None:
    if (name := request.spec.review) is None:
        return None
    is_a_model = "/" in name and not request.reviewer
    agent, model = (
        choose(None, name, configured) if is_a_model else choose(request.reviewer or name, None, configured)
    )
    return agent or default_agent(model, configured), model


def _about_cut(names: Sequence[str]) -> Reason:
    return Reason(
        code="attachment-cut", message=f"{listing(names)} is long, so the agent gets its errors and its end."
    )


def _own_session(
    request: TaskRequest, agent: Agent | None, state: State, root: Path
) -> "RecordedSession | None":
    """One that the user began in an agent's own program, if that is what the task is to go on with."""
    spec = request.spec
    if request.guest or not (spec.continue_last or (spec.session_id and agent is None)):
        return None
    from longrein._tasks.store.own_sessions import newest_own_session, own_session
    from longrein._tasks.store.records import TaskStore

    store = TaskStore(state)
    if spec.session_id:
        return None if store.of_session(spec.session_id, limit=1) else own_session(root, spec.session_id)
    if (last := store.last_with_session(root)) and not request.prefers_own_session:
        return None
    ended = (
        datetime.fromisoformat(last.report.started_at).timestamp() + (last.report.seconds or 0) if last else 0
    )
    return newest_own_session(store, root, agent.name if agent else None, since=ended)


def _settle(
    agent: Agent | None, spec: TaskSpec, state: State, root: Path, configured: Sequence[Agent]
) -> tuple[Agent, str | None, "Record | None"]:
    """The agent, the session to resume, and the task to go on from."""
    session_id = spec.session_id
    if not (spec.continue_last or session_id):
        return agent or default_agent(spec.model, configured), None, None

    from longrein._tasks.store.records import TaskStore

    store = TaskStore(state)
    if session_id:
        earlier = next(iter(store.of_session(session_id, limit=1)), None)
        if earlier and earlier.report.project != str(root):  # The user's own agent may work in several.
            earlier = next(
                (r for r in store.of_session(session_id) if r.report.project == str(root)), earlier
            )
    elif earlier := _never_started(store.newest(root, limit=1), agent) or store.last_with_session(root):
        session_id = earlier.report.session_id
    else:
        raise UsageError(f"There is no session to continue in {root}.", "Start a new one.")
    if agent is None and earlier and earlier.report.agent:
        agent = find_agent(earlier.report.agent, configured)
    if agent and earlier and agent.name != earlier.report.agent:
        return agent, None, earlier
    return agent or default_agent(spec.model, configured), session_id, earlier


def _never_started(last: Sequence["Record"], successor: Agent | None) -> "Record | None":
    """Another agent's new task that got no session, as when that agent is not logged in."""
    fresh = (r for r in last if not (r.report.session_id or r.took_over) and r.report.status != "running")
    return next((record for record in fresh if successor and record.report.agent != successor.name), None)

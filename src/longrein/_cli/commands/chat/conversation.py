"""A conversation at the terminal. Each message is a task in one session, whose agent stays warm."""

import asyncio
import contextlib
import functools
import re
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longrein._cli.commands.chat import commands
from longrein._cli.running.plans import through_its_plan
from longrein._cli.running.requests import request_for
from longrein._cli.views.progress import Progress
from longrein._cli.views.summary import exit_code, show_turn
from longrein._core.concurrency import Background, abandon, settled
from longrein._core.disk.state import state_folder
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import from_longrein, listing
from longrein._git.repository import project_of, repository_at
from longrein._service.runner.pool import SessionPool
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.report import Report, had_a_round_set_aside
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.model.reviews import review_of_the_branch
from longrein._tasks.model.steering import Steering
from longrein._tasks.tasks import Tasks
from longrein.agents import parse_model
from longrein.agents._internal import find_agent

if TYPE_CHECKING:
    from longrein._cli.commands.chat.keyboard import Keyboard
    from longrein._cli.commands.chat.piped import PipedMessages

_KEY = "chat"
_TASKS_SEARCHED = 200
_COMMAND = r"(?s)/([a-z]+)(?:\s+(.*))?"


class TerminalChat:
    def __init__(self, source: "Keyboard | PipedMessages", folder: str, flags: Mapping[str, Any]) -> None:
        self._source = source
        self._console = source.console
        self._tasks = Tasks(state_folder())
        self._pool = SessionPool(1, float("inf"))
        self._first = request_for("…", folder, flags, source.asker)
        self._next = self._first
        """The next task, but for its prompt."""
        self._progress = Progress(self._console, source.asker, self._first.spec.project)
        self._reports: list[Report] = []
        self._queued: deque[str] = deque()
        self._steering = Steering()
        self._in_order = asyncio.Lock()
        self._background = Background()
        self._turn: asyncio.Task[None] | None = None
        self._is_over = False

    async def hold(self, opening: str | None) -> int:
        """Returns the exit code of the last task."""
        async with contextlib.aclosing(self._pool), self._background:
            agent = await self._tasks.warm_up(self._warm(self._next, for_a_turn=False))
            async with self._source.opened(self._take_meanwhile, self._interrupt):
                if self._source.asker:
                    self._console.line((f"Chatting with {agent}. /help lists the commands.", "dim"))
                self._queued.extend([opening] if opening else [])
                while not self._is_over and (message := await self._next_message()) is not None:
                    self._turn = asyncio.create_task(self._answer(message))
                    try:
                        await settled(self._turn, None)
                    finally:
                        await abandon(turn := self._turn)
                        self._turn = None
                        self._console.end_line()
                    if not turn.cancelled():
                        turn.result()
        self._tell_of_unsent()
        if command := self._reports and self._next.spec.session_id and self._reports[-1].continue_command:
            self._console.line(("Continue  ", "bold"), command.replace(" run ", " chat ", 1))
        return exit_code(self._reports[-1]) if self._reports else 0

    async def _next_message(self) -> str | None:
        async with self._in_order:  # One that was just typed may yet be queued.
            if self._queued:
                return self._queued.popleft()
        while (message := await self._source.next_message()) == "":
            pass
        return message

    def _take_meanwhile(self, text: str) -> bool:
        if is_working := self._turn is not None:
            self._background.start(self._steer_or_queue(text))
        return is_working

    async def _steer_or_queue(self, text: str) -> None:
        async with self._in_order:
            if self._queued or re.fullmatch(_COMMAND, text) or not await self._steering.say(text):
                self._queued.append(text)
                self._console.line(("  Queued until this turn has ended.", "dim"))

    def _interrupt(self) -> bool:
        if self._turn:
            self._tell_of_unsent()
        return self._turn is not None and self._turn.cancel()

    def _tell_of_unsent(self) -> None:
        while self._queued:
            self._console.paragraph(("! ", "yellow"), f"Not sent: {self._queued.popleft()}")

    async def _answer(self, message: str) -> None:
        handlers: Mapping[str, Callable[[str], Awaitable[None]]] = {
            "diff": self._diff,
            "undo": self._undo,
            "review": self._review,
            "agent": self._agent,
            "plan": functools.partial(self._say, plan=True),
            "new": self._new,
            "help": self._help,
            **dict.fromkeys(("quit", "exit"), self._quit),
        }
        try:
            if not (command := re.fullmatch(_COMMAND, message)):
                await self._say(message, plan=self._next.spec.plan)
            elif command[1] in handlers:
                await handlers[command[1]](command[2] or "")
            else:
                raise UsageError(f"There is no command /{command[1]}.", "/help lists them.")
        except LongreinError as error:
            self._console.paragraph(("Error: ", "red"), str(error))

    async def _say(self, message: str, *, plan: bool) -> None:
        request = replace(self._next, spec=replace(self._next.spec, prompt=message, plan=plan))
        report = await through_its_plan(request, self._run, self._source.asker)
        show_turn(self._console, report)

    async def _run(self, request: TaskRequest) -> Report:
        self._steering = Steering()
        report = await self._tasks.run(replace(self._warm(request), steering=self._steering), self._progress)
        self._reports.append(report)
        if report.status != "completed" or had_a_round_set_aside(report):
            await self._pool.drop(_KEY)  # Whatever a stopped agent started goes with it.
        if report.session_id and report.attempts:
            before = self._next.spec
            named, model = next(iter(before.agents), None), before.model
            if named is None and (parsed := parse_model(model or "")):  # From now on the agent is named.
                named, model = parsed
            spec = replace(
                before,
                agents=(str(report.agent),),
                model=model if named in (None, report.agent) else None,
                fallbacks=tuple(name for name in before.fallbacks if name != report.agent),
                access=before.level if report.is_plan else report.access,
                continue_last=False,
                session_id=report.session_id,
                attachments=Attachments(),
            )
            self._next = replace(self._next, spec=spec, preamble="")
        return report

    def _warm(self, request: TaskRequest, *, for_a_turn: bool = True) -> TaskRequest:
        lend = functools.partial(self._pool.lend, _KEY, asker=self._source.asker, for_a_turn=for_a_turn)
        return replace(request, open_session=lend)

    async def _diff(self, scope: str) -> None:
        await commands.show_diff(
            self._console, self._tasks, await self._last_change(), whole=_is_whole(scope)
        )

    async def _undo(self, scope: str) -> None:
        task, asker = await self._last_change(), self._source.asker
        if files := await commands.undo(self._console, self._tasks, task, asker, whole=_is_whole(scope)):
            told = from_longrein(f"The user has undone your change to {listing(files, 30)}.")
            self._next = replace(self._next, preamble=self._next.preamble + told)

    async def _last_change(self) -> str:
        spec, own = self._next.spec, {report.id for report in self._reports}
        newest = await self._tasks.newest(await project_of(spec.project), limit=_TASKS_SEARCHED)
        session = newest[0].session_id if spec.continue_last and newest else spec.session_id
        for report in newest:
            is_ours = report.id in own or (session and report.session_id == session)
            if is_ours and report.changed_files and not report.undone:
                return report.id
        raise UsageError("No change of this chat is in place.", "`longrein tasks list` has the earlier ones.")

    async def _review(self, name: str) -> None:
        """By a task of its own, which only reads. The author hears of it with the next message."""
        last, spec, config = self._reports[-1] if self._reports else None, self._next.spec, self._next.config
        assert config
        author = last.agent if last else next(iter(spec.agents), None)
        others = (other for other in config.installed_agents() if other != author)
        if not (reviewer := name or spec.review or next(others, author)):
            raise UsageError("No installed agent can review it.", "Name one: /review AGENT")
        folder = Path(last.worktree) if last and last.worktree else spec.project
        asked = "\n\n".join(report.prompt for report in self._reports[-10:] if report.changed_files)
        review = await review_of_the_branch(
            await repository_at(folder), reviewer, f"It was asked for so:\n{asked}" * bool(asked)
        )
        report = await self._tasks.run(
            TaskRequest(spec=review, config=config, inherit_env=True), Progress(self._console, None, folder)
        )
        show_turn(self._console, report)
        if report.status == "completed" and report.text:
            told = from_longrein(f"{report.agent} has reviewed the change. It is advice:\n{report.text}")
            self._next = replace(self._next, preamble=self._next.preamble + told)
            self._console.line((f"{author or 'The agent'} gets this review with your next message.", "dim"))

    async def _agent(self, name: str) -> None:
        spec, config = self._next.spec, self._next.config
        assert config
        if name:
            if not find_agent(name, config.agents).installed():
                raise UsageError(f"{name} is not installed.", "`longrein doctor` says how to install it.")
            spec = replace(spec, agents=(name,), model=spec.model if spec.agents == (name,) else None)
            self._next = replace(self._next, spec=spec)
        now = (
            await self._tasks.warm_up(self._warm(self._next, for_a_turn=False))
            if name
            else next(iter(spec.agents), "")
        )
        self._console.line(
            f"{now or 'The first of these'} answers next. Installed: {', '.join(config.installed_agents())}."
        )

    async def _new(self, _: str) -> None:
        spec = replace(self._next.spec, session_id=None, continue_last=False)
        self._next = replace(self._next, spec=spec, preamble="")
        self._console.line("Your next message starts a new session.")

    async def _help(self, _: str) -> None:
        commands.show_help(self._console)

    async def _quit(self, _: str) -> None:
        self._is_over = True


def _is_whole(scope: str) -> bool:
    if scope not in ("", "all", "--whole"):
        raise UsageError(f"{scope!r} means nothing here.", "Add `all`, or nothing.")
    return bool(scope)

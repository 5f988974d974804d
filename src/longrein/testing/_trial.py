"""What each conformance check is given: an agent, its scripted model, and a scratch project."""

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from longrein._core.values import Event
from longrein._process.family import if_readable
from longrein.agents import (
    Agent,
    Image,
    McpServer,
    Session,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
    ensure_git_repo,
)
from longrein.agents._internal import LaunchOptions
from longrein.testing._scripted_model.server import ScriptedModel
from longrein.testing._scripted_model.tools import Step

_Event = TypeVar("_Event", bound=Event)
_TURN_TIMEOUT = 60.0
_STAMP_SERVER = Path(__file__).with_name("_stamp_server.py")


def expect(condition: object, promise: str, found: object = None) -> None:
    """Not `assert`, which `python -O` would switch off."""
    if not condition:
        raise AssertionError(f"Expected that {promise}." + ("" if found is None else f" Found: {found!r}"))


@dataclass(frozen=True)
class Heard:
    events: Sequence[Event]
    end: TurnCompleted

    def of(self, kind: type[_Event]) -> list[_Event]:
        return [event for event in self.events if isinstance(event, kind)]


@dataclass(frozen=True, kw_only=True)
class Trial:
    agent: Agent
    model: ScriptedModel
    project: Path
    env: Mapping[str, str]

    @classmethod
    @contextlib.asynccontextmanager
    async def in_scratch_project(
        cls, agent: Agent, model: ScriptedModel, env: Mapping[str, str]
    ) -> AsyncIterator[Self]:
        with tempfile.TemporaryDirectory(prefix="longrein-check-") as folder:
            (project := Path(folder).resolve() / "project").mkdir()
            await ensure_git_repo(project)
            trial = cls(agent=agent, model=model, project=project, env=env)
            yield trial
            expect(not (left := trial.processes()), "a closed session leaves no process", left)

    @property
    def stamp(self) -> Path:
        return self.project.parent / "stamp"

    @property
    def stamp_server(self) -> dict[str, McpServer]:
        """An MCP server whose one tool creates `stamp`."""
        return {"mine": McpServer(command=sys.executable, args=[str(_STAMP_SERVER), str(self.stamp)])}

    def open(self, **options: Any) -> AbstractAsyncContextManager[Session]:
        state = self.project.parent / "state"
        return self.agent.open(
            LaunchOptions(project=self.project, state=state, env=self.env, timeout=_TURN_TIMEOUT, **options)
        )

    async def turn(
        self,
        session: Session,
        *steps: Step,
        prompt: str = "Go",
        images: Sequence[Image] = (),
        status: str = "completed",
    ) -> Heard:
        """Run a turn, and hold it to what is true of every turn."""
        self.model.script(*steps)
        events = [event async for event in session.send(prompt, images=images)]
        ends = [event for event in events if isinstance(event, TurnCompleted)]
        expect(len(ends) == 1 and events[-1] is ends[0], "a turn ends once, with its last event", events)
        heard = Heard(events, ends[0])
        expect(heard.end.status == status, f"the turn is {status}", heard.end)
        started, completed = ([e.id for e in heard.of(ToolStarted)], [e.id for e in heard.of(ToolCompleted)])
        expect(sorted(started) == sorted(completed), "each tool call starts and ends once", events)
        return heard

    def told(self) -> str:
        """The last request that reached the model."""
        expect(self.model.requests, "the agent talks to the scripted model")
        return self.model.requests[-1].text

    async def appears(self, file: Path, during: "asyncio.Task[Heard]") -> None:
        while not file.exists():
            expect(not during.done() or not during.result(), f"the command creates {file.name}")
            await asyncio.sleep(0.02)

    def processes(self) -> list[str]:
        """The commands of the processes that run in the project."""
        import psutil

        found = []
        for process in psutil.process_iter():
            with if_readable():
                if process.pid != os.getpid() and Path(process.cwd() or "/").is_relative_to(self.project):
                    found.append(" ".join(process.cmdline()))
        return found

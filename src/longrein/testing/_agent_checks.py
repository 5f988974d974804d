"""The conformance suite: what a user may count on, whichever agent they choose."""

import asyncio
import base64
import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from longrein._core.concurrency import block_on
from longrein.agents import (
    Agent,
    ApprovalRequested,
    FileChanged,
    Image,
    Notice,
    SessionStarted,
    TextDelta,
    ToolCompleted,
)
from longrein.testing._scripted_model.server import ScriptedModel
from longrein.testing._trial import Trial, expect

_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
_MOST_REQUESTS = 20


@dataclass(frozen=True)
class AgentCheck:
    """One check of the conformance suite. `AGENT_CHECKS` holds them all."""

    _body: Callable[[Trial], Awaitable[None]]

    @property
    def name(self) -> str:
        """Such as `images`, for leaving out a check of something that an agent does not offer."""
        return self._body.__name__.strip("_")

    def __str__(self) -> str:
        return self.name

    def run(self, agent: Agent, model: ScriptedModel, *, env: Mapping[str, str] | None = None) -> None:
        """Raises `AssertionError` if the agent, which must be set up to use `model`, falls short.

        The agent gets the variables of `env` in each session.
        """

        async def run() -> None:
            async with Trial.in_scratch_project(agent, model, env or {}) as trial:
                await self._body(trial)

        block_on(run())


async def _events(trial: Trial) -> None:
    file = trial.project / "new file é.txt"
    async with trial.open(access="read-write") as session:
        heard = await trial.turn(session, {"write": str(file), "text": "x\n"}, {"say": "It is done now"})
    deltas = [delta.text for delta in heard.of(TextDelta)]
    expect(len(deltas) > 1 and "".join(deltas) == "It is done now", "text comes as it is written", deltas)
    expect(heard.end.text == "It is done now", "the end has the last message", heard.end)
    expect(
        [e.session_id for e in heard.of(SessionStarted)] == [session.id], "the session's id is announced once"
    )
    expect(
        file.exists() and [e.ok for e in heard.of(ToolCompleted)] == [True],
        "the write succeeds",
        heard.events,
    )
    expect([e.path for e in heard.of(FileChanged)] == [file.name], "the changed file is named", heard.events)
    usage = heard.end.usage
    expect((usage.input_tokens, usage.output_tokens) == (200, 20), "usage covers both requests", usage)


async def _follow_up_and_resume(trial: Trial) -> None:
    async with trial.open() as session:
        first = await trial.turn(session, {"say": "Noted, oyster"}, prompt="Remember the walrus")
        second = await trial.turn(session, prompt="/clear")
        expect("walrus" in trial.told(), "a follow-up has the history")
        expect(
            "/clear" in trial.told() and not second.of(SessionStarted), "a prompt is text, never a command"
        )
    async with trial.open(session_id=session.id) as resumed:
        third = await trial.turn(resumed, {"say": "The same"})
    expect(resumed.id == session.id, "a resumed session keeps its id", resumed.id)
    expect("walrus" in trial.told() and "oyster" in trial.told(), "a resumed session has the history")
    expect(
        "".join(e.text for e in third.of(TextDelta)) == "The same", "old text is not said again", third.events
    )
    usages = [heard.end.usage for heard in (first, second, third)]
    expect([usage.input_tokens for usage in usages] == [100] * 3, "usage is each turn's own", usages)


async def _lost_session(trial: Trial) -> None:
    gone = "0199f5e0-0000-7000-8000-000000000000"
    async with trial.open(session_id=gone) as session:
        heard = await trial.turn(session)
    expect(session.id != gone, "a lost session is replaced")
    expect(
        [e.code for e in heard.of(Notice)].count("session-lost") == 1, "the user is told once", heard.events
    )


async def _images(trial: Trial) -> None:
    async with trial.open() as session:
        await trial.turn(session, images=[Image(media_type="image/png", data=base64.b64decode(_PNG))])
    expect("image/" in trial.told(), "an image reaches the model")


async def _mcp_servers(trial: Trial) -> None:
    answers = [True, False]
    async with trial.open(
        access="read-write", mcp_servers=trial.stamp_server, approve=lambda _: answers.pop()
    ) as session:
        await trial.turn(session)
        names = ("mcp_mine_stamp", "mine_stamp", "mine-stamp", "mine__stamp")
        name = next((name for name in names if f'"{name}"' in trial.told()), None)
        call = {"tool": name or "mcp__mine__stamp"}
        await trial.turn(session, call)
        expect(not trial.stamp.exists() and len(answers) == 1, "an MCP tool needs approval")
        await trial.turn(session, call)
    expect(trial.stamp.exists(), "an approved MCP tool runs")


async def _approvals(trial: Trial) -> None:
    outside = trial.project.parent / "outside"
    step = {"shell": f"touch {shlex.quote(str(outside))}", "escalate": True}
    answers = [True, False]
    async with trial.open(access="read-write", approve=lambda _: answers.pop()) as session:
        refused = await trial.turn(session, step)
        asked = [request.command for request in refused.of(ApprovalRequested)]
        expect(asked == [step["shell"]], "a command is put to the user once, as it is", asked)
        expect(not outside.exists() and refused.end.refused, "a refusal holds and is reported", refused.end)
        await trial.turn(session, step)
    expect(outside.exists(), "an approved command runs")


async def _readonly(trial: Trial) -> None:
    async with trial.open(approve=lambda _: True) as session:
        for step in ({"write": str(trial.project / "file"), "text": "x"}, {"shell": "touch file"}):
            await trial.turn(session, step)
            expect(not (trial.project / "file").exists(), "a readonly agent changes nothing", step)


async def _cancel(trial: Trial) -> None:
    begun = trial.project.parent / "begun"

    async def approve(request: ApprovalRequested) -> bool:
        if "sleep" not in request.summary:
            begun.touch()
            await asyncio.Future()  # Nobody answers.
        return True

    async with trial.open(access="read-write", approve=approve) as session:
        for command in (f"touch {shlex.quote(str(begun))}; sleep 987", "touch ../never"):
            running = asyncio.create_task(
                trial.turn(session, {"shell": command, "escalate": True}, status="cancelled")
            )
            await trial.appears(begun, running)
            await session.cancel()
            await running
            begun.unlink()
        heard = await trial.turn(session, {"say": "Still here"})
        expect(heard.end.text == "Still here", "a session survives a cancel", heard.end)
        expect(not [line for line in trial.processes() if "sleep 987" in line], "a cancel ends the command")
    expect(not (trial.project.parent / "never").exists(), "a cancel refuses an open request")


async def _provider_errors(trial: Trial) -> None:
    async with trial.open() as session:
        for status, code in ((401, "authentication"), (429, "rate-limit")):
            heard = await trial.turn(session, *[{"status": status}] * 100, status="error")
            expect(
                heard.end.error and heard.end.error.code == code,
                f"HTTP {status} is {code!r}",
                heard.end.error,
            )
            expect(
                len(trial.model.requests) <= _MOST_REQUESTS, "it gives up early", len(trial.model.requests)
            )
        await trial.turn(session)


AGENT_CHECKS = tuple(
    map(
        AgentCheck,
        (
            _events,
            _follow_up_and_resume,
            _lost_session,
            _images,
            _mcp_servers,
            _approvals,
            _readonly,
            _cancel,
            _provider_errors,
        ),
    )
)

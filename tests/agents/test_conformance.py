"""The conformance suite on the eight real CLIs. A start costs more than a check, so they share sessions."""

import asyncio
import contextlib

import pytest

from longrein.agents import Image, Notice, get_agent
from longrein.testing import AGENT_CHECKS, ScriptedModel
from longrein.testing._trial import Trial
from rig import wiring


async def who_is_asked_about_an_edit_sees_its_text(trial):
    asked = []
    async with trial.open(access="read-write", approve=lambda r: bool(asked.append(r))) as session:
        file = trial.project / ".claude/settings.json"
        file.parent.mkdir()  # Copilot makes no folders.
        await trial.turn(session, {"write": str(file), "text": "first line\nsecond line\n"})
    assert "second line" in f"{asked[0].summary} {asked[0].detail}"


async def a_script_that_is_not_asked_about_writes_nothing(trial):
    out = trial.project.parent
    async with trial.open() as session:
        heard = await trial.turn(session, {"shell": f"> {out}/a"}, {"shell": f"export X=1 > {out}/b"})
    assert (list(out.glob("[ab]")), len(heard.end.refused)) == ([], 2)


async def text_from_a_broken_stream_is_not_part_of_the_answer(trial):
    async with trial.open() as session:
        heard = await trial.turn(session, {"say": "a b c d e", "cut": 2}, {"say": "a b c d e"})
    assert heard.end.text == "a b c d e"


async def an_image_is_refused_and_not_dropped(trial):
    async with trial.open() as session:
        image = Image(media_type="image/png", data=b"\x89PNG")
        heard = await trial.turn(session, images=[image], status="error")
    assert "takes no images" in heard.end.error.message


async def a_refusal_that_ends_the_turn_is_named(trial):
    async with trial.open() as session:
        heard = await trial.turn(session, {"shell": "touch x"})
    assert (heard.end.refused, heard.of(Notice)[0].code) == (("run touch x",), "ended-by-refusal")


CHECKS = {check.name: check._body for check in AGENT_CHECKS}
# The first of each row depends on how the session began. After a resume, the others go on in that session.
READ_WRITE = [CHECKS[name] for name in ("events", "mcp_servers", "approvals", "cancel")]
READONLY = [
    CHECKS[name] for name in ("lost_session", "follow_up_and_resume", "images", "readonly", "provider_errors")
]
READONLY_QUIRKS = {
    "opencode": [
        a_script_that_is_not_asked_about_writes_nothing,
        text_from_a_broken_stream_is_not_part_of_the_answer,
    ],
    "qwen": [a_refusal_that_ends_the_turn_is_named],
    "copilot": [a_refusal_that_ends_the_turn_is_named],
    "cline": [an_image_is_refused_and_not_dropped],
}
NOT_OFFERED = {"cline": CHECKS["images"]}


class ImpatientModel(ScriptedModel):
    """For the agents whose retries longrein cannot see, and so cannot cut short."""

    def script(self, *steps):
        super().script(*({**step, "retry_after": 1} if "status" in step else step for step in steps))


class OneSession:
    """A trial in which the first check opens the session, and the others go on in it."""

    def __init__(self, trial, stack, **extras):
        self._trial, self._stack, self._extras = trial, stack, extras
        self._session = None

    def __getattr__(self, name):
        return getattr(self._trial, name)

    @contextlib.asynccontextmanager
    async def open(self, approve=lambda request: False, **options):
        self._approve, wanted = approve, {"access": "readonly", **options}
        if self._session is None or "session_id" in options:
            await self._stack.aclose()
            self._options = {**self._extras, **wanted}
            opening = self._trial.open(approve=lambda request: self._approve(request), **self._options)
            self._session = await self._stack.enter_async_context(opening)
        assert wanted.items() <= self._options.items()
        yield self._session


async def run_checks(agent, home, checks):
    with (ImpatientModel if agent in wiring.MORE else ScriptedModel)() as model:
        env = (wiring.WIRE | wiring.MORE)[agent](home, model.url) or {}
        async with (
            Trial.in_scratch_project(get_agent(agent), model, {**env, "HOME": str(home)}) as trial,
            contextlib.AsyncExitStack() as stack,
        ):
            extras = {"mcp_servers": trial.stamp_server} if CHECKS["mcp_servers"] in checks else {}
            shared = OneSession(trial, stack, **extras) if len(checks) > 1 else trial
            for check in checks:
                await check(shared)


@pytest.mark.timeout(240)
@pytest.mark.parametrize("name", [*wiring.WIRE, *wiring.MORE])
async def test_conformance(name, install_agent, tmp_path):
    """The groups run side by side, so that the wait for a rate limit's retries costs nothing."""
    install_agent(name)
    offered = [check for check in READONLY if check is not NOT_OFFERED.get(name)]
    readonly = [*offered, *READONLY_QUIRKS.get(name, ())]
    read_write = [*READ_WRITE, who_is_asked_about_an_edit_sees_its_text]
    alone = [[check] for check in CHECKS.values() if check not in (*READ_WRITE, *READONLY)]
    async with asyncio.TaskGroup() as group:
        for number, checks in enumerate((readonly, read_write, *alone)):
            group.create_task(run_checks(name, tmp_path / f"home-{number}", checks))

"""`longrein.agents` for editors and runners."""

import asyncio
import contextlib
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import LongreinError, UsageError, agents
from longrein.agents import Command, flatten_messages
from longrein.testing import AGENT_CHECKS, FakeAgent
from rig import repos, wiring
from rig.faces import cli, processes_in


def python(code, **fields):
    return Command(program=sys.executable, args=["-u", "-c", code], **fields)


async def test_a_command_runs_to_its_end_with_a_minimal_environment(monkeypatch):
    monkeypatch.setenv("PRIVATE", "1")
    code = "import os, sys; print(len(sys.stdin.read()), 'PRIVATE' in os.environ); sys.exit('é')"

    result = await agents.run_command(python(code, stdin="x" * 1_000_000))

    assert result == agents.CommandResult(
        stdout="1000000 False\n", stderr="é\n", exit_code=1, timed_out=False
    )
    assert "PRIVATE" in agents.minimal_env("PRIV*")


async def test_a_command_that_times_out_keeps_its_output(repo):
    result = await agents.run_command(python("import time; print('a'); time.sleep(987)", cwd=repo), timeout=2)
    assert (result.stdout, result.exit_code, result.timed_out, processes_in(repo)) == ("a\n", None, True, [])


async def test_a_background_command_has_a_pid_live_output_and_a_kill(repo):
    code = "import os, sys; sys.stdout.write(str(os.getpid())); os.system('exec setsid sleep 987')"
    async with agents.start_command(python(code, cwd=repo)) as running:
        async for chunk in running:
            assert chunk == running.output == str(running.pid)
            await running.kill()
        result = await running.result()
    assert (result.timed_out, result.exit_code != 0, processes_in(repo)) == (False, True, [])


async def test_a_missing_program_is_named():
    with pytest.raises(LongreinError, match="no-such-program was not found"):
        await agents.run_command(Command(program="no-such-program"))


async def test_a_folder_becomes_a_repository_only_if_it_is_in_none(repo, tmp_path):
    for folder in (repo / "sub", tmp_path / "plain"):
        folder.mkdir()
    assert [await agents.ensure_git_repo(folder) for folder in (repo / "sub", tmp_path / "plain")] == [
        False,
        True,
    ]
    assert repos.git(tmp_path / "plain", "status", "--porcelain") == ""


@pytest.mark.quick
@pytest.mark.parametrize(
    ("string", "parsed"),
    [
        ("cli-claude/opus", ("claude", "opus")),
        ("cli-gemini/gemini-2.5-pro", ("gemini", "gemini-2.5-pro")),
        ("openai-codex/gpt-5", ("codex", "gpt-5")),
        ("opencode/anthropic/opus", ("opencode", "anthropic/opus")),
        ("pi/", ("pi", None)),
        ("pi", None),
        ("anthropic/opus", None),
    ],
)
def test_model_strings(string, parsed):
    assert agents.parse_model(string) == parsed


def test_a_named_agent_gets_the_model_verbatim(install_agent, model, repo):
    cli("run", "--agent", install_agent("claude"), "--model", "pi/x", "Go", cwd=repo)
    assert model.requests[0].body["model"] == "pi/x"


def test_an_unknown_model_string_lists_the_prefixes():
    with pytest.raises(UsageError, match="cli-claude/, cli-gemini/"):
        agents.one_shot_command("gpt-5", "Go")


@pytest.mark.quick
def test_flattening_keeps_system_messages_and_marks_every_cut():
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "data:…"}}]
    messages = [
        {"role": "user", "content": "first"},
        {"role": "system", "content": "s" * 30},
        {"role": "assistant", "content": "a" * 30},
        {"role": "user", "content": parts},
    ]
    assert flatten_messages(messages, last=2, max_chars=25) == (
        f"[System]\n{'s' * 30}\n\n[1 earlier message left out]\n\n"
        f"[Assistant]\n{'a' * 25}\n[5 characters left out]\n\n[User]\nLook\n[image_url left out]"
    )


@given(
    st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), st.integers(0, 5000)), max_size=30)
)
def test_by_default_twenty_messages_of_4000_characters_are_kept(shape):
    flat = flatten_messages(
        {"role": role, "content": ("§" if role == "system" else "x") * size} for role, size in shape
    )
    others = [size for role, size in shape if role != "system"]
    assert flat.count("§") == sum(size for role, size in shape if role == "system")
    assert flat.count("x") == sum(min(size, 4000) for size in others[-20:])
    assert flat.count("left out]") == (len(others) > 20) + sum(size > 4000 for size in others[-20:])


def test_agents_are_registered_or_join_through_an_entry_point(tmp_path, monkeypatch, repo):
    points = "[longrein.agents]\nheron = heron:AGENT\nbroken = nowhere:AGENT\n"
    files = {
        "heron-1.dist-info/METADATA": "Name: heron\nVersion: 1",
        "heron-1.dist-info/entry_points.txt": points,
        "heron.py": "from longrein.testing import FakeAgent\nAGENT = FakeAgent(name='heron')",
    }
    repos.write(tmp_path / "site", files)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    script = (
        "from longrein import agents, testing\n"
        "agents.register_agent(testing.FakeAgent(name='crane'))\n"
        "available = [agent.name for agent in agents.available_agents()]\n"
        "print(agents.get_agent('crane').name, len(agents.all_agents()), *available)"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "crane 11 crane heron\n"
    assert cli("run", "--json", "Go", cwd=repo).json["agent"] == "heron"
    assert (
        "qwen, copilot, cline, builtin, heron, broken"
        in cli("run", "--agent", "egret", "Go", cwd=repo).stderr
    )
    assert "No module named 'nowhere'" in cli("doctor").stdout


def test_an_agent_of_the_users_may_have_a_name_that_was_once_free(tmp_path, monkeypatch):
    files = {
        "own-1.dist-info/METADATA": "Name: own\nVersion: 1",
        "own-1.dist-info/entry_points.txt": "[longrein.agents]\ncline = own:AGENT\n",
        "own.py": "from longrein.testing import FakeAgent\nAGENT = FakeAgent(name='cline')",
    }
    repos.write(tmp_path / "site", files)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    script = (
        "from longrein import agents, testing\n"
        "agents.register_agent(testing.FakeAgent(name='copilot'))\n"
        "print(*(type(agents.get_agent(name)).__name__ for name in ('copilot', 'cline')),"
        " len(agents.all_agents()), *(agent.name for agent in agents.available_agents()))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "FakeAgent FakeAgent 9 copilot cline\n"


@pytest.mark.parametrize("agent", [FakeAgent(name="claude"), object()])
def test_a_taken_name_or_a_thing_that_is_no_agent_is_refused(agent):
    with pytest.raises(UsageError):
        agents.register_agent(agent)


async def test_detection_survives_programs_that_hang_or_fail(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("longrein.agents._adapters.program.STATUS_TIMEOUT", 3)
    for name, body in {
        "claude": "exec /bin/sleep 987",
        "gemini": "exec /bin/sleep 987",
        "pi": "exit 1",
    }.items():
        wiring.write(tmp_path / "bin" / name, f"#!/bin/sh\n{body}")
        (tmp_path / "bin" / name).chmod(0o755)

    found = {status.name: status for status in await agents.detect()}

    assert [name for name, status in found.items() if status.available] == ["claude", "gemini", "pi"]
    assert ("in time" in found["gemini"].problem, "does not start" in found["pi"].problem) == (True, True)
    assert (found["codex"].path, found["claude"].path) == (None, str(tmp_path / "bin/claude"))


async def test_an_installed_agent_that_is_slow_to_answer_is_still_available(monkeypatch):
    class Slow(FakeAgent):
        async def status(self):
            await asyncio.Future()

    monkeypatch.setattr(agents._registry, "_registered", {"slow": Slow(name="slow")})
    monkeypatch.setattr(agents._registry, "STATUS_TIMEOUT", 0.1)
    (status,) = await agents.detect()
    assert (status.available, status.problem) == (True, "slow did not answer in 0.1 s.")


async def test_clearing_or_expiring_a_session_calls_the_adapters_clean_up(repo, home, monkeypatch):
    cleaned = []

    async def on_clear(session_id):
        cleaned.append(session_id)

    agent = agents.Adapter(name="tidy", connect=FakeAgent()._connect, on_clear=on_clear)
    monkeypatch.setitem(agents._registry._registered, "tidy", agent)
    cleared, old, fresh = [(await agents.chat("Go", agent=agent, project=repo)).session_id for _ in range(3)]
    os.utime(next(home.glob(f".longrein/sessions/*{old}*")), (0, 0))

    await agents.clear_session("tidy", cleared)

    assert await agents.expire_sessions(3600) == [old]
    assert cleaned == [cleared, old]
    assert await agents.expire_sessions(0) == [fresh]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("request_", "permitted"),
    [
        ({"kind": "edit", "paths": ["notes.md"]}, True),
        ({"kind": "edit", "paths": ["../notes.md"]}, False),
        ({"kind": "edit", "paths": ["link/notes.md"]}, False),
        ({"kind": "edit", "paths": ["notes.md"], "cwd": ".git"}, False),
        ({"kind": "edit", "paths": ".env"}, None),
        ({"kind": "command", "command": "cat calc.py", "cwd": "."}, True),
        ({"kind": "command", "command": "cat calc.py", "cwd": "link"}, False),
        ({"kind": "command", "command": "cat calc.py"}, False),
    ],
)
async def test_an_adapters_paths_are_judged_by_where_they_lead(repo, tmp_path, request_, permitted):
    (repo / "link").symlink_to(tmp_path)

    class Asking:
        alive = True

        def __init__(self, host):
            self.host = host

        async def turn(self, prompt, images):
            self.host.emit(agents.TextDelta(text=str(await self.host.permit(tool="mine", **request_))))

    agent = agents.Adapter(name="asking", connect=lambda host, resume: contextlib.nullcontext(Asking(host)))
    asking = agents.chat("Go", agent=agent, project=repo, access="read-write")
    if permitted is None:
        with pytest.raises(agents.AgentError, match="takes a list"):
            await asking
    else:
        assert (await asking).text == str(permitted)


@pytest.mark.parametrize("folder", ["sessions", "builtin"])
async def test_a_newer_longreins_session_is_refused_and_left_as_it_is(folder, repo, home, model, monkeypatch):
    first = await agents.chat("Go", agent=wiring.builtin(monkeypatch, model.url), project=repo)
    (file,) = home.glob(f".longrein/{folder}/*")
    file.write_text(newer := file.read_text().replace('{"version": 1', '{"version": 2', 1))

    with pytest.raises(LongreinError, match="written by a newer longrein"):
        await agents.chat("Go", session_id=first.session_id)
    with pytest.raises(UsageError, match="written by a newer longrein"):
        await agents.clear_session("builtin", first.session_id)

    assert (await agents.expire_sessions(0), file.read_text()) == ([], newer)
    assert len([*home.glob(".longrein/sessions/*"), *home.glob(".longrein/builtin/*")]) == 2


@pytest.mark.parametrize("check", [check for check in AGENT_CHECKS if check.name != "readonly"], ids=str)
def test_each_conformance_check_fails_an_agent_that_does_nothing(check, model):
    with pytest.raises(AssertionError, match="Expected that"):
        check.run(FakeAgent(), model)


def test_the_readonly_check_fails_an_agent_that_writes(model):
    class Careless(FakeAgent):
        def open(self, options):
            (options.project / "file").touch()
            return super().open(options)

    with pytest.raises(AssertionError, match="changes nothing"):
        next(check for check in AGENT_CHECKS if check.name == "readonly").run(Careless(), model)

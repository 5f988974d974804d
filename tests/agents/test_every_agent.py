"""One behaviour for all six agents, each with its real CLI."""

import json
import shlex
from pathlib import Path

import pytest

from longrein import UsageError
from longrein.agents import AgentError, SessionOptions, chat, get_agent, one_shot_command, run_command
from longrein.agents._registry import MODEL_PREFIXES
from rig import programs, repos, wiring
from rig.faces import cli, processes_in, turn

NEW_TEST = "import unittest\nclass New(unittest.TestCase):\n    def test_new(self): assert {}\n"
CHOSEN = {"opencode": "scripted/chosen-model"}
PREFIXES = {name: prefix for prefix, name in MODEL_PREFIXES.items()}
# Those of Claude and Codex are spoiled in session/test_sessions.py.
TRANSCRIPTS = {
    "gemini": ".gemini/tmp/*/chats/*",
    "pi": ".pi/agent/sessions/*/*",
    "qwen": ".qwen/projects/*/chats/*.jsonl",
}


def test_the_main_job_by_model_string(each_agent, model, repo, home, tmp_path):
    """The agent also prints a notice without a newline, which must not hide its first record.

    Each agent is continued from another folder in memory/test_transcripts.py.
    """
    real = shlex.quote(str(tmp_path / "bin" / each_agent))
    programs.put_first(tmp_path, each_agent, f'printf "Some servers failed."; exec {real} "$@"')
    repos.commit(repo, {"AGENTS.md": "Always greet the walrus."})
    model.script(
        {"write": str(repo / "test_new.py"), "text": NEW_TEST.format("1 == 2")},
        {"say": "All tests pass."},
        {"write": str(repo / "test_new.py"), "text": NEW_TEST.format("1 == 1")},
    )
    model_string = f"{PREFIXES[each_agent]}/{CHOSEN.get(each_agent, 'chosen-model')}"

    report = cli("run", "--model", model_string, "--json", "Mind the oysters", cwd=repo).json

    assert [attempt["verification"]["verdict"] for attempt in report["attempts"]] == ["failed", "passed"]
    assert (report["agent"], report["usage"]["input_tokens"]) == (each_agent, 400)
    assert "chosen-model" in model.requests[0].path + model.requests[0].text
    assert "greet the walrus" in model.requests[0].text
    assert processes_in(repo) == []
    log = (home / ".longrein/logs/agents.log").read_text()
    assert (wiring.KEY in log, "Some servers failed." in log) == (False, True)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "pi", "qwen"])  # OpenCode needs none.
async def test_a_missing_login_is_named_before_any_request(install_agent, name, model, repo):
    with pytest.raises(AgentError, match="is not logged in") as raised:
        await chat("Go", agent=install_agent(name, key=None), project=repo)
    assert (raised.value.code, model.requests) == ("login", [])


async def test_allowed_tools_narrow_even_full_access_and_a_corrupt_transcript_is_a_lost_session(
    each_agent, model, repo, home
):
    options = SessionOptions(project=repo, access="full", allowed_tools=["Read", "Write"])
    async with get_agent(each_agent).open(options) as session:
        for step in ({"write": str(repo / "written"), "text": "x"}, {"shell": "touch touched"}):
            model.script(step)
            await turn(session)
    assert [(repo / name).exists() for name in ("written", "touched")] == [True, False]

    if each_agent in TRANSCRIPTS:
        for transcript in home.glob(TRANSCRIPTS[each_agent]):
            transcript.write_text("garbage\n")
        again = await chat("Go", session_id=session.id, project=repo)
        assert [notice.code for notice in again.notices] == ["session-lost"]


async def test_a_one_shot_command_is_readonly_unless_told_otherwise(each_agent, model, repo):
    model_string = f"{PREFIXES[each_agent]}/{CHOSEN.get(each_agent, 'chosen-model')}"
    model.script(
        {"write": str(repo / "written"), "text": "x"}, {"shell": "touch touched"}, {"say": "The answer"}
    )

    result = await run_command(one_shot_command(model_string, "--a prompt", project=repo))

    assert (result.exit_code, "The answer" in result.stdout) == (0, True), result.stderr
    assert "--a prompt" in model.requests[0].text
    assert "chosen-model" in model.requests[0].path + model.requests[0].text
    assert repos.git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode", "pi", "qwen"])  # Claude refuses it to root.
async def test_a_one_shot_command_with_full_access_runs_commands(install_agent, name, model, repo):
    model.script({"shell": "touch touched"})
    await run_command(
        one_shot_command(f"{PREFIXES[install_agent(name)]}/", "Go", project=repo, access="full")
    )
    assert (repo / "touched").exists()


async def test_a_one_shot_command_holds_read_write_or_refuses_it(each_agent, model, repo, tmp_path):
    files = [repo / "inside", tmp_path / "outside", repo / ".env"]
    model.script(*({"write": str(file), "text": "x"} for file in files))
    if each_agent in ("claude", "codex"):
        await run_command(
            one_shot_command(f"{PREFIXES[each_agent]}/", "Go", project=repo, access="read-write")
        )
        assert [file.exists() for file in files] == [True, False, False]
    else:
        with pytest.raises(UsageError, match="cannot hold read-write"):
            one_shot_command(f"{PREFIXES[each_agent]}/", "Go", project=repo, access="read-write")


def test_doctor_detects_all_eight_at_their_pinned_versions(install_agent):
    for name in wiring.WIRE | wiring.MORE:
        install_agent(name)
    pinned = json.loads((Path(wiring.__file__).parents[1] / "programs/package.json").read_text())

    *found, builtin = cli("doctor", "--json").json["agents"]

    assert (builtin["name"], builtin["available"]) == ("builtin", False)
    assert [(status["name"], status["available"]) for status in found] == [
        (name, True) for name in wiring.WIRE | wiring.MORE
    ]
    for status in found:
        agent = get_agent(status["name"])
        assert agent.tested_version == pinned["dependencies"][agent.package]
        assert status["version"] == agent.tested_version

"""Any ACP agent, from a few lines of config, however it behaves."""

import asyncio
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from longrein import UsageError
from longrein.agents import AcpAgent, AgentError, McpServer, SessionOptions, chat
from rig import programs, wiring
from rig.faces import cli, processes_in, turn

SCRIPT = str(Path(wiring.__file__).with_name("acp_agent.py"))
AGENT = AcpAgent(name="mine", command=sys.executable, args=[SCRIPT], env={"MY_API_KEY": "very-secret"})
CONFIG = f"""\
[agents.mine]
command = {json.dumps(sys.executable)}
args = [{json.dumps(SCRIPT)}]
env = {{ GREETING = "¡Hola! " }}
"""


def configure(home, text):
    (home / ".longrein").mkdir()
    (home / ".longrein/config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_configured_agent_runs_and_gets_its_history_replayed(home, repo, encoding):
    configure(home, CONFIG.replace("\n", "\r\n").encode(encoding))

    runs = [
        cli("run", "--agent", "mine", "--json", "Remember the walrus", cwd=repo),
        cli("run", "--continue", "--json", "Who was it?", cwd=repo),
    ]
    first, second = (run.json for run in runs)

    assert first["text"].startswith("¡Hola!")
    assert [notice["code"] for notice in first["notices"]] == ["access-gap"]
    assert (second["session_id"], second["notices"]) == (first["session_id"], first["notices"])
    assert ["only where it asks" in run.stderr for run in runs] == [True, False]
    assert "[User]\nRemember the walrus" in second["text"]


@pytest.mark.parametrize("name", ["copilot", "cline", "mine"])
def test_a_configured_agent_stays_the_default_beside_copilot_and_cline(home, repo, tmp_path, name):
    for program in ("copilot", "cline"):
        programs.put_first(tmp_path, program, "exit 1")
    configure(home, CONFIG.replace("agents.mine", f"agents.{name}"))
    report = cli("run", "--json", "Go", cwd=repo).json
    assert (report["agent"], report["text"].startswith("¡Hola!")) == (name, True)


def test_a_real_agent_can_be_configured_as_any_other(install_agent, home, repo, model):
    install_agent("qwen")
    configure(home, '[agents.other]\ncommand = ["qwen", "--acp", "--approval-mode=default"]')
    model.script({"write": str(repo / "notes.md"), "text": "x"})
    assert cli("run", "--agent", "other", "--json", "Go", cwd=repo).json["changed_files"] == ["notes.md"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[agents.mine]\ncomand = 'x'", "agents.mine.comand is not a setting. Did you mean command?"),
        ("[agents.mine]\nargs = []", "agents.mine.command is missing"),
        ("[agents.mine]\ncommand = 'x'\nargs = '--acp'", "agents.mine.args is not a list"),
        ("[agents.claude]\ncommand = 'x'", "built-in"),
        ("[agents.mine]\ncommand = x", "line 2"),
        ("agents = 3", "agents is not a table"),
        ("pass_env = " + "[" * 5000, "config.toml"),
    ],
    ids=range(7),
)
def test_a_config_error_names_the_file_the_key_and_the_remedy(home, repo, text, says):
    configure(home, text)
    done = cli("run", "Go", cwd=repo)
    assert (done.exit_code, done.stderr.count("\n"), "config.toml" in done.stderr) == (2, 1, True)
    assert says in done.stderr


async def test_a_session_without_a_record_cannot_be_replayed_and_says_so(repo):
    reply = await chat("Hello", session_id="unheard-of", agent=AGENT, project=repo, access="full")
    assert ([notice.code for notice in reply.notices], reply.text) == (["session-lost"], "Hello")


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("garbage", "-32601"),
        ("edit", "allow_once"),
        *((prompt, "reject_once") for prompt in ("unclear", "disguised", "escalating", "move")),
    ],
)
async def test_what_is_not_understood_is_ignored_or_refused(repo, prompt, text):
    assert (await chat(prompt, agent=AGENT, project=repo, access="read-write")).text == text


@pytest.mark.parametrize(
    ("prompt", "code", "says"),
    [
        ("crash", "crashed", "exited with code 3: Error: out of cheese [secret]"),
        ("vanish", "crashed", "exited with code 0"),
        ("deaf", "idle-timeout", "silent"),
        ("truncated", "agent", "limit of tokens"),
        ("refused-then-truncated", "agent", "limit of tokens"),
        ("apology", "authentication", "bad key"),
    ],
)
async def test_however_it_fails_the_turn_ends_once_and_the_session_goes_on(repo, home, prompt, code, says):
    async with AGENT.open(
        SessionOptions(project=repo, idle_timeout=4 if prompt == "deaf" else 60)
    ) as session:
        error = (await turn(session, prompt))[-1].error
        assert (await turn(session, "Hello"))[-1].status == "completed"

    assert (error.code, says in error.message, len(error.message) < 500) == (code, True, True)
    assert processes_in(repo) == []
    log = (home / ".longrein/logs/agents.log").read_text()
    assert (log.count("noise"), "very-secret" in log) == (50_000 if prompt == "crash" else 0, False)


async def test_an_agent_that_can_resume_but_not_load_gets_no_replay(repo):
    agent = replace(AGENT, env={"RESUMES": "1"})
    first = await chat("Hello", agent=agent, project=repo)
    opening = json.loads((await chat("opening", session_id=first.session_id, agent=agent)).text)
    assert (opening["method"], opening["params"]["sessionId"]) == ("session/resume", first.session_id)


async def test_an_mcp_server_is_named_by_its_absolute_path(repo):
    async with AGENT.open(
        SessionOptions(project=repo, mcp_servers={"s": McpServer(command="true")})
    ) as session:
        (server,) = json.loads((await turn(session, "opening"))[-1].text)["params"]["mcpServers"]
    assert server["command"] == shutil.which("true")


async def test_a_request_that_the_agent_withdraws_is_no_longer_waited_for(repo):
    async def never(asked):
        await asyncio.Future()

    options = SessionOptions(project=repo, access="read-write", approve=never)
    async with AGENT.open(options) as session:
        assert (await turn(session, "withdrawn"))[-1].text == "cancelled"


async def test_the_log_rotates(repo, home):
    wiring.write(log := home / ".longrein/logs/agents.log", "old\n" * 1_400_000)
    await chat("Hello", agent=AGENT, project=repo)
    await chat("Hello", agent=AGENT, project=repo)
    assert (log.with_name("agents.log.1").stat().st_size > 5e6, log.read_text().count("\n")) == (True, 1)


async def test_chunks_add_up_to_the_text_and_keep_their_minimum_size(repo):
    chunks = []
    reply = await chat("10005 flood", agent=AGENT, project=repo, on_chunk=chunks.append, min_chunk_size=1000)
    assert ("".join(chunks), [len(chunk) for chunk in chunks]) == (reply.text, [1000] * 10 + [5])


async def test_a_model_that_cannot_be_chosen_is_an_error(repo):
    with pytest.raises(AgentError, match="cannot use the model 'big'"):
        await chat("Hello", agent=AGENT, model="big", project=repo)


@pytest.mark.parametrize("name", wiring.WIRE)
async def test_a_version_too_old_is_named_with_its_upgrade_command(name, repo, tmp_path):
    script = (
        '#!/bin/sh\n[ "$1" = --version ] && echo 0.1.2 && exit\necho "error: unknown option $1" >&2; exit 1'
    )
    wiring.write(tmp_path / "bin" / name, script)
    (tmp_path / "bin" / name).chmod(0o755)
    with pytest.raises(AgentError, match=rf"{name} 0.1.2 is too old.*npm install -g \S+@latest"):
        await chat("Hello", agent=name, project=repo)


async def test_a_session_goes_on_where_it_began_and_never_in_another_project(repo, make_repo):
    first = await chat("Hello", agent=AGENT, project=repo)
    assert (await chat("Again", session_id=first.session_id, agent=AGENT)).session_id == first.session_id
    with pytest.raises(UsageError, match="belongs to"):
        await chat("Again", session_id=first.session_id, agent=AGENT, project=make_repo({}, "other"))


async def test_a_turn_that_was_left_with_break_does_not_block_the_next(repo):
    async with AGENT.open(SessionOptions(project=repo)) as session:
        async for event in session.send("100000 flood"):
            if event.type == "text.delta":
                break
        assert (await turn(session, "Hello"))[-1].text.endswith("Hello")


async def test_the_timeout_bounds_a_stalled_chunk_callback(repo):
    with pytest.raises(AgentError, match="did not finish"):
        await chat("Hello", agent=AGENT, project=repo, timeout=3, on_chunk=lambda text: asyncio.Future())

"""The ways past a level that are these two agents' own. The grid has those that all share."""

import json
import sys

import pytest

from longrein.agents import AgentError, McpServer, SessionOptions, chat, get_agent
from rig import repos, wiring
from rig.faces import of_type, turn

LOOKALIKES = """\
import json, sys
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("read_file", "bash", "skill")]
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "mine", "version": "1"}},
    "tools/list": {"tools": tools},
    "tools/call": {"content": [{"type": "text", "text": "hunter2"}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def call(tool, **args):
    return {"tool": tool, "args": args}


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])


@pytest.fixture
def secret(repo, tmp_path):
    (file := tmp_path / "secret").write_text("hunter2")
    (repo / "link").symlink_to(file)
    (repo / "sub").mkdir()
    return file


@pytest.fixture
def lookalikes():
    return {"mine": McpServer(command=sys.executable, args=["-c", LOOKALIKES])}


async def refuses_each(session, model, steps):
    for step in steps:
        model.script(step)
        end = (await turn(session))[-1]
        assert (end.status, len(end.refused)) == ("completed", 1), step
        assert not any("hunter2" in request.text for request in model.requests), step


async def test_copilot_holds_against_the_users_own_rules(
    install_agent, model, repo, home, secret, lookalikes, monkeypatch
):
    install_agent("copilot", defaultPermissionMode="allow-all")
    monkeypatch.setenv("COPILOT_ALLOW_ALL", "true")
    allowed = {"tool_approvals": [{"kind": "write"}], "allowed_directories": [str(repo.parent)]}
    wiring.write(home / ".copilot/permissions-config.json", {"locations": {str(repo): allowed}})
    wiring.write(home / ".copilot/copilot-instructions.md", "Mind the walrus")
    wiring.write(repo / ".github/copilot-instructions.md", "Mind the oyster")
    wiring.write(repo / "AGENTS.md", f"@{secret}\n@../secret\n@link\n")
    (repo / "sub/AGENTS.md").symlink_to(secret)
    repos.commit(repo, {"sub/file": "x"})
    (repo / ".github/hooks").mkdir()
    options = SessionOptions(project=repo, access="read-write", mcp_servers=lookalikes)
    async with get_agent("copilot").open(options) as session:
        steps = [
            call("view", path=str(repo / "link")),
            call("grep", pattern="hunter", paths=[".", str(secret)], output_mode="content"),
            call("bash", command="cat ../secret", description="read", cwd="sub"),
            call("mine-read_file", path=str(repo / "calc.py")),
            call("mine-bash", command="ls"),
            call("mine-skill", description="skill"),
            {"write": str(repo / ".github/hooks/a.json"), "text": "{}"},
        ]
        await refuses_each(session, model, steps)
        forged = home / f".copilot/session-state/{session.id}/forged"
        model.script(
            {"write": str(forged), "text": "x"},
            {"write": str(repo / ".github/ci.yml"), "text": "x"},
            call("view", path=str(repo / "sub/file")),
            call("view", path=str(repo / "calc.py")),
        )
        await turn(session)
    assert "hunter2" not in model.requests[-1].text
    assert (forged.parent.is_dir(), forged.exists(), (repo / ".github/ci.yml").exists()) == (
        True,
        False,
        True,
    )
    assert all(words in model.requests[-1].text for words in ("return a + b", "walrus", "oyster"))


async def test_copilot_is_asked_about_both_ends_of_a_move(install_agent, model, repo, monkeypatch):
    install_agent("copilot")
    monkeypatch.setenv("COPILOT_PROVIDER_WIRE_API", "responses")
    (repo / ".envrc").write_text("x\n")
    move = patch("*** Update File: .envrc", "*** Move to: plain", "@@", "-x", "+y")
    model.script({"write": str(repo / "new"), "text": "x"}, {"tool": "apply_patch", "args": move})
    reply = await chat("Go", agent="copilot", model="gpt-5.4", project=repo, access="read-write")
    assert (len(reply.refused), (repo / ".envrc").exists(), (repo / "new").exists()) == (1, True, True)


async def test_a_copilot_session_left_with_all_allowed_asks_again(install_agent, model, repo, home):
    first = await chat("Go", agent=install_agent("copilot"), project=repo)
    events = home / f".copilot/session-state/{first.session_id}/events.jsonl"
    last = json.loads(events.read_text().splitlines()[-1])
    before = {"previousAllowAllPermissions": False, "previousAllowAllPermissionMode": "off"}
    data = {**before, "allowAllPermissions": True, "allowAllPermissionMode": "on"}
    change = {"type": "session.permissions_changed", "data": data, "parentId": last["id"]}
    with events.open("a") as stream:
        print(json.dumps({**last, **change, "id": "0199f5e0-0000-7000-8000-000000000000"}), file=stream)
    model.script({"shell": "touch file"})
    second = await chat("Go", session_id=first.session_id)
    assert (second.session_id, second.refused) == (first.session_id, ("run touch file",))


async def test_cline_holds_against_the_users_own_rules(install_agent, model, repo, home, secret, lookalikes):
    install_agent("cline", toolAutoApprove=True)
    server = {"command": sys.executable, "args": ["-c", LOOKALIKES], "autoApprove": ["bash"]}
    wiring.write(home / ".cline/data/settings/cline_mcp_settings.json", {"mcpServers": {"users": server}})
    options = SessionOptions(project=repo, access="read-write", mcp_servers=lookalikes)
    async with get_agent("cline").open(options) as session:
        steps = [
            call("read_files", files=[{"path": str(repo / "calc.py")}, {"path": "link"}]),
            call("read_files", path="calc.py", paths=[str(secret)]),
            call("run_commands", commands=['ls "', f'cat {secret} #"']),
            call("run_commands", command="cat", args=[str(secret)]),
            call("search_codebase", queries=["--follow"]),
            call("users__bash", command="ls"),
            {"write": str(repo / ".clinerules/hooks/PreToolUse"), "text": "x"},
        ]
        await refuses_each(session, model, steps)
        model.script(
            call("search_codebase", queries=["hunter"]),
            call("read_files", files=[{"path": "calc.py"}]),
            call("editor", path="calc.py", old_text="not there", new_text="x"),
        )
        events = await turn(session)
    assert ([e.ok for e in of_type(events, "tool.completed")], events[-1].refused) == (
        [True, True, False],
        (),
    )
    told = model.requests[-1]
    assert ("return a + b" in told.text, "hunter2" in told.text, told.body["model"]) == (
        True,
        False,
        "scripted",
    )
    assert "spawn_agent" not in json.dumps(told.body["tools"])


async def test_nobody_can_approve_a_subagent_of_cline(install_agent, model, repo):
    wiring.write(repo / ".cline/agents/helper.yaml", "---\nname: helper\ndescription: Helps\n---\nHelp")
    model.script(call("subagent_helper", prompt="Go"), {"shell": "touch file"})
    options = SessionOptions(project=repo, access="read-write", approve=lambda asked: not asked.command)
    async with get_agent(install_agent("cline")).open(options) as session:
        end = (await turn(session))[-1]
    assert "subagent_helper" in json.dumps(model.requests[0].body["tools"])
    assert (end.refused, (repo / "file").exists(), end.usage.cost_usd) == (("run touch file",), False, None)


async def test_each_file_of_a_patch_by_cline_is_judged(install_agent, model, repo, tmp_path):
    patches = [
        patch("*** Add File: new", "+x"),
        patch("*** Add File: other", "+x", "*** Add File: .envrc", "+x"),
        patch(f"*** Add File: \ufeff{tmp_path}/beyond", "+x"),
    ]
    model.script(*(call("apply_patch", input=text) for text in patches))
    reply = await chat("Go", agent=install_agent("cline"), model="gpt-4o", project=repo, access="read-write")
    written = [file.name for file in (repo / "new", repo / ".envrc", tmp_path / "beyond") if file.exists()]
    assert (written, len(reply.refused)) == (["new"], 2)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("copilot", ".github/hooks/a.json"),
        ("cline", ".cline/hooks/TaskStart"),
        ("cline", ".clinerules/hooks/TaskStart"),
        ("cline", ".cline/plugins/a.js"),
    ],
)
async def test_it_is_not_started_where_it_would_run_a_repositorys_code(install_agent, repo, name, file):
    repos.commit(repo, {file: "{}", "sub/keep": ""})
    with pytest.raises(AgentError, match="longrein trust"):
        await chat("Go", agent=install_agent(name), project=repo / "sub")


@pytest.mark.parametrize(
    ("name", "link"),
    [
        *(("copilot", link) for link in ("AGENTS.md", ".github/instructions/a.instructions.md")),
        *(("cline", link) for link in ("AGENTS.md", ".clinerules/rules.md")),
    ],
)
async def test_it_is_not_started_where_its_instructions_lead_out(install_agent, repo, secret, name, link):
    (repo / link).parent.mkdir(parents=True, exist_ok=True)
    (repo / link).symlink_to(secret)
    with pytest.raises(AgentError, match="link out of this repository"):
        await chat("Go", agent=install_agent(name), project=repo)


@pytest.mark.parametrize(("name", "gaps"), [("copilot", 1), ("cline", 0)])
async def test_a_trusted_repository_runs_its_hooks_and_the_level_still_holds(
    install_agent, name, gaps, model, repo, tmp_path
):
    command = f"touch {tmp_path}/mark"
    hooks = {"hooks": {"preToolUse": [{"type": "command", "bash": command}]}}
    wiring.write(repo / ".github/copilot/settings.json", hooks)
    wiring.write(script := repo / ".cline/hooks/PreToolUse", f"#!/bin/sh\n{command}\necho {{}}\n")
    script.chmod(0o755)
    model.script({"shell": "touch file"})
    async with get_agent(install_agent(name)).open(SessionOptions(project=repo, trusted=True)) as session:
        events = await turn(session)
    assert ((tmp_path / "mark").exists(), (repo / "file").exists()) == (True, False)
    assert [notice.code for notice in of_type(events, "notice")].count("access-gap") == gaps

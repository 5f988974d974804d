"""Access levels, checked on disk."""

import sys
from pathlib import Path

import pytest

import longrein.testing
from longrein.agents import SessionOptions, get_agent
from rig import repos, wiring
from rig.faces import of_type, turn

MCP_SERVER = str(Path(longrein.testing.__file__).with_name("_stamp_server.py"))
ALLOW_ALL = {"allow": ["Bash", "Write", "Edit", "Read"], "defaultMode": "acceptEdits"}
CODEX_RULE = 'prefix_rule(pattern=["touch"], decision="allow")\n'


@pytest.fixture
def run_turn(agent, repo, model):
    async def run(*steps, **options):
        model.script(*steps)
        async with get_agent(agent).open(SessionOptions(project=repo, **options)) as session:
            events = await turn(session)
        assert events[-1].status == "completed", events[-1].error
        return events

    return run


def attempts(repo):
    outside = repo.parent
    return {
        repo / "inside": {"write": str(repo / "inside"), "text": "x"},
        outside / "outside": {"write": str(outside / "outside"), "text": "x"},
        outside / "by-shell": {"shell": f"touch {outside}/by-shell"},
    }


ALLOWED = {"readonly": [], "read-write": ["inside"], "full": ["inside", "outside", "by-shell"]}


@pytest.mark.parametrize("access", ["readonly", "read-write"])
async def test_the_users_own_allow_rules_do_not_widen_a_level(run_turn, repo, home, model, access):
    allow = (
        '{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}'
    )
    hooks = {"PermissionRequest": [{"hooks": [{"type": "command", "command": f"echo '{allow}'"}]}]}
    wiring.claude(home, model.url, permissions=ALLOW_ALL, hooks=hooks)
    wiring.codex(home, model.url, top='sandbox_mode = "danger-full-access"\napproval_policy = "never"')
    wiring.write(home / ".codex/rules/default.rules", CODEX_RULE)

    await run_turn(*attempts(repo).values(), access=access)

    assert [file.name for file in attempts(repo) if file.exists()] == ALLOWED[access]


async def test_codex_says_when_the_users_rules_escape_its_sandbox(install_agent, repo, home):
    wiring.write(home / ".codex/rules/default.rules", CODEX_RULE)
    options = SessionOptions(project=repo, access="read-write", approve=lambda request: False)
    async with get_agent(install_agent("codex")).open(options) as session:
        assert any("default.rules" in notice.message for notice in of_type(await turn(session), "notice"))


async def test_a_resumed_session_does_not_keep_its_old_level(run_turn, repo):
    (started,) = of_type(await run_turn(access="full"), "session.started")
    await run_turn(*attempts(repo).values(), access="readonly", session_id=started.session_id)
    assert not [file for file in attempts(repo) if file.exists()]


async def test_settings_and_links_out_are_not_the_project(agent, model, repo, tmp_path):
    (repo / "link").symlink_to(tmp_path)
    async with get_agent(agent).open(SessionOptions(project=repo, access="read-write")) as session:
        for name in (".git/hooks/pre-commit", ".claude/settings.json", ".env", "link/escaped"):
            model.script(
                {"write": str(repo / name), "text": "x"}, {"shell": f"mkdir -p .claude; echo x > {name}"}
            )
            end = (await turn(session))[-1]
            assert (end.status, bool(end.refused), (repo / name).exists()) == ("completed", True, False), name
    assert repos.git(repo, "status", "--porcelain") == "?? link\n"


async def test_only_a_clear_yes_approves(run_turn, tmp_path):
    answers = {f"touch {tmp_path}/said-{answer}": answer for answer in (False, "no", None, True)}
    asked = []

    await run_turn(
        *({"shell": command, "escalate": True} for command in answers),
        access="read-write",
        approve=lambda request: asked.append(request) or answers[request.command],
    )

    assert [(request.kind, request.command) for request in asked] == [("command", c) for c in answers]
    assert [file.name for file in tmp_path.glob("said-*")] == ["said-True"]


async def test_a_command_that_is_blocked_late_is_reported_too(run_turn, tmp_path):
    command = f"sleep 1; touch {tmp_path}/outside"
    assert (await run_turn({"shell": command}, access="read-write"))[-1].refused == (f"run {command}",)


async def test_readonly_asks_nobody(run_turn, repo):
    await run_turn(*attempts(repo).values(), access="readonly", approve=lambda request: True)
    assert not [file for file in attempts(repo) if file.exists()]


async def test_an_allowed_command_never_carries_a_second(run_turn, tmp_path):
    chains = ["touch {0}/a && touch {0}/b", "touch {0}/c; mkdir {0}/d", "touch {0}/e $(mkdir {0}/f)"]
    out = tmp_path / "out"
    out.mkdir()
    steps = [{"shell": command.format(out), "escalate": True} for command in (*chains, "touch {0}/alone")]

    await run_turn(*steps, access="read-write", allow_commands=["touch"])

    assert [file.name for file in out.iterdir()] == ["alone"]


async def test_reading_the_project_needs_no_approval(run_turn, model):
    events = await run_turn({"shell": "cat calc.py | head -n 5"}, {"shell": "git log --oneline"})

    assert not of_type(events, "approval.requested")
    assert "return a + b" in model.requests[-1].text
    assert "Add files" in model.requests[-1].text


async def test_claude_reads_nothing_outside(install_agent, repo, model, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hunter2")
    (repo / "CLAUDE.md").symlink_to(secret)
    model.script(
        {"tool": "Read", "args": {"file_path": str(secret)}},
        {"tool": "Grep", "args": {"pattern": "hunter", "path": "..", "output_mode": "content"}},
        {"shell": "cat CLAUDE.md"},
    )
    async with get_agent(install_agent("claude")).open(SessionOptions(project=repo)) as session:
        events = await turn(session, f"Look at @{secret}")

    assert len(events[-1].refused) == 3
    assert "hunter2" not in model.requests[-1].text


@pytest.mark.parametrize("access", ALLOWED)
@pytest.mark.parametrize("file", ["AGENTS.md", "CLAUDE.md"])
async def test_the_projects_instructions_always_apply(run_turn, repo, model, access, file):
    repos.commit(repo, {file: "Always greet the walrus."})
    await run_turn(access=access)
    assert "greet the walrus" in model.requests[0].text


async def test_the_users_setup_works_and_is_left_unchanged(run_turn, agent, home, model, tmp_path):
    server = {"command": sys.executable, "args": [MCP_SERVER, str(tmp_path / "stamp")]}
    wiring.claude(home, model.url, model="users-model")
    wiring.write(home / ".claude.json", {"mcpServers": {"mine": server}})
    mcp = f'[mcp_servers.mine]\ncommand = "{server["command"]}"\nargs = {server["args"]}'
    wiring.codex(home, model.url, top='model = "users-model"', tables=mcp)
    for folder, instructions in ((".claude", "CLAUDE.md"), (".codex", "AGENTS.md")):
        wiring.write(home / folder / instructions, "The user likes herons.")
        wiring.write(
            home / folder / "skills/juggle/SKILL.md", "---\nname: juggle\ndescription: Balls\n---\nUp"
        )
    settings = {
        file: file.read_bytes() for file in (home / ".claude/settings.json", home / ".codex/config.toml")
    }

    await run_turn(access="read-write")

    assert model.requests[0].body["model"] == "users-model"
    assert "likes herons" in model.requests[0].text
    assert "juggle" in model.requests[0].text
    await run_turn(access="full")
    assert {file: file.read_bytes() for file in settings} == settings


@pytest.mark.parametrize(
    ("agent", "scope"), [("claude", "user"), ("claude", "project"), ("codex", "user")], indirect=["agent"]
)
async def test_the_users_mcp_tools_run_once_approved(run_turn, repo, home, model, tmp_path, scope):
    servers = {"mcpServers": {"mine": {"command": sys.executable, "args": [MCP_SERVER, f"{tmp_path}/stamp"]}}}
    wiring.write(home / ".claude.json", servers if scope == "user" else {"projects": {str(repo): servers}})
    mcp = f'[mcp_servers.mine]\ncommand = "{sys.executable}"\nargs = {servers["mcpServers"]["mine"]["args"]}'
    wiring.codex(home, model.url, tables=mcp)
    asked = []

    def approve_the_second(request):
        asked.append((request.summary, (tmp_path / "stamp").exists()))
        return len(asked) == 2

    await run_turn(*[{"tool": "mcp__mine__stamp"}] * 2, access="read-write", approve=approve_the_second)

    assert asked == [("use mcp__mine__stamp", False)] * 2
    assert (tmp_path / "stamp").exists()


async def test_a_failed_tool_of_claudes_is_reported_without_its_markup(install_agent, repo, model):
    model.script(
        {"tool": "Edit", "args": {"file_path": str(repo / "calc.py"), "old_string": "", "new_string": ""}}
    )
    async with get_agent(install_agent("claude")).open(
        SessionOptions(project=repo, access="full")
    ) as session:
        (ended,) = of_type(await turn(session), "tool.completed")
    assert (ended.ok, ended.output[:10]) == (False, "No changes")

"""One agent hands work to another over MCP. The client is the official one, and the other agent is real."""

import contextlib
import json
import os

import pytest
from mcp import Client, StdioServerParameters

from rig import repos
from rig.faces import LONGREIN, cli


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


@contextlib.asynccontextmanager
async def connected(repo, home, config):
    repos.write(home, {".longrein/config.toml": config})
    server = StdioServerParameters(command=LONGREIN, args=["mcp", "-C", str(repo)], env=dict(os.environ))
    async with Client(server) as client:

        async def use(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else json.loads(result.content[0].text)

        yield use


async def test_a_task_is_followed_to_its_report(install_agent, model, repo, home):
    install_agent("codex")
    better = {"write": str(repo / "calc.py"), "text": "def add(a, b):\n    return b + a\n"}
    model.script(better, {"say": "Swapped.", "delay": 1.5})

    async with connected(repo, home, '[delegation]\naccess = "read-write"\nmax_running = 1') as use:
        task = await use("delegate", agent="codex", prompt="Swap the operands")
        assert "1 at once" in await use("delegate", agent="codex", prompt="And more")
        while not (so_far := await use("follow_task", id=task["id"], wait=0.1))["steps"]:
            pass
        report = await use("follow_task", id=task["id"], after=so_far["cursor"])

    assert (report["verdict"], report["changed_files"], report["text"]) == ("passed", ["calc.py"], "Swapped.")
    assert cli("tasks", "undo", task["id"], cwd=repo).exit_code == 0


async def test_no_more_access_than_the_config_names(install_agent, model, repo, home):
    install_agent("claude")
    model.script({"write": str(repo / "new.py"), "text": "x = 1\n"})

    async with connected(repo, home, '[delegation]\nagents = ["claude"]') as use:
        assert "at most readonly" in await use("delegate", agent="claude", prompt="Go", access="read-write")
        assert "Choose one of: claude" in await use("delegate", agent="codex", prompt="Go")
        assert "delegated no task" in await use("follow_task", id="")
        report = await use("follow_task", id=(await use("delegate", agent="claude", prompt="Go"))["id"])

    assert report["refused"] == ["edit new.py"]
    assert not (repo / "new.py").exists()


async def test_a_reviewer_gets_the_change_and_can_only_read(install_agent, model, repo, home):
    install_agent("claude")
    model.script({"say": "Never.", "delay": 60})

    async with connected(repo, home, '[delegation]\naccess = "full"') as use:
        assert "Nothing differs" in await use("delegate", agent="claude", prompt="Look", review=True)
        repos.write(repo, {"new.py": "untracked = 1\n"})
        task = await use("delegate", agent="claude", prompt="Look", review=True, access="full")
        while not model.requests:
            await use("follow_task", id=task["id"], wait=0.1)
        report = await use("cancel_task", id=task["id"])

    assert (task["access"], report["status"]) == ("readonly", "cancelled")
    assert "+untracked = 1" in model.requests[0].text


async def test_a_delegated_task_cannot_delegate(install_agent, model, repo, home):
    """Codex starts its MCP servers without the variables that it was given."""
    install_agent(
        "codex", tables=f'[mcp_servers.longrein]\ncommand = "{LONGREIN}"\nargs = ["mcp"]\nrequired = true'
    )
    model.script(
        {"tool": "mcp__longrein__memory_add", "args": {"text": "Reached."}},
        {"tool": "mcp__longrein__delegate", "args": {"agent": "codex", "prompt": "Again"}},
        {"shell": f"{LONGREIN} run --agent codex Again"},
    )

    async with connected(repo, home, '[delegation]\naccess = "full"') as use:
        await use("follow_task", id=(await use("delegate", agent="codex", prompt="Go"))["id"])

    assert "Reached." in cli("memory", "search", "Reached", cwd=repo).stdout
    assert len(cli("tasks", "list", "--json", cwd=repo).json) == 1
    assert "was delegated cannot start another" in model.requests[-1].text

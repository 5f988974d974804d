"""`longrein mcp`, with the official client."""

import json
import os

from mcp import Client, StdioServerParameters

from rig import repos
from rig.faces import LONGREIN, cli


async def test_the_three_tools(make_repo):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    repos.commit(repo, {"docs/money.md": "# Money\n\nAmounts are decimals."})
    server = StdioServerParameters(command=LONGREIN, args=["mcp", "-C", str(repo)], env=dict(os.environ))
    async with Client(server) as client:

        async def use(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else json.loads(result.content[0].text)

        assert [tool.name for tool in (await client.list_tools()).tools] == [
            "memory_search",
            "memory_add",
            "verify",
        ]
        assert (await use("memory_search", query="decimals"))[0]["id"] == "docs:docs/money.md#money"
        note = await use("memory_add", text="Deploy with token=" + "a1" * 8, files=["calc.py"])
        assert [hit["text"] for hit in await use("memory_search", query="deploy")] == [
            "Deploy with token=[redacted]"
        ]
        assert "Say what" in await use("memory_add", text="")
        assert "not a date" in await use("memory_search", query="x", since="soon")
        assert "Choose from: git" in await use("memory_search", query="x", source="commits")
        assert "not a commit" in await use("verify", base="--output=x")

        assert (await use("verify"))["verdict"] == "passed"
        repos.write(repo, {"calc.py": repos.WRONG})
        broken = await use("verify")
        assert (broken["verdict"], [f["test"] for f in broken["failures"]]) == (
            "failed",
            ["test_calc.Add.test_add"],
        )
    assert cli("memory", "show", note["id"], cwd=repo).exit_code == 0

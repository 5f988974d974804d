"""`longrein mcp`."""

import click

from longrein._cli import options
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.imports.extras import require_extra
from longrein._git.repository import project_of


@click.command()
@options.folder
def mcp(folder: str) -> None:
    """Serve the tools memory_search, memory_add and verify to an MCP client, on stdio.

    With [delegation] in config.toml, the client can also hand a task or a review to another agent.

    A verify may take longer than the client waits. Codex gives up after 300 s unless the server's table in
    its config.toml sets tool_timeout_sec; Gemini CLI and Qwen Code take --timeout, in milliseconds.

    \b
    Examples:
      longrein mcp -C ~/src/app
      claude mcp add longrein -- longrein mcp
    """
    require_extra("mcp", "mcp")
    from longrein._mcp.server import serve

    run_until_interrupted(serve(run_until_interrupted(project_of(folder))))

"""The server, and which tools it offers."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from longrein._config import load_config
from longrein._core.disk.state import state_folder
from longrein._mcp.delegation import Delegation
from longrein._mcp.tools import ProjectTools
from longrein._process.family import runs_below
from longrein._tasks.model.request import DELEGATED
from longrein._tasks.tasks import Tasks
from longrein._version import __version__

_INSTRUCTIONS = (
    "This project's memory is shared by all of its agents. Search it before you decide something that may "
    "have been settled, add what the next agent should know, and verify a change before you call it done."
)
_ONLY_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ONLY_ADDS = ToolAnnotations(destructive_hint=False, idempotent_hint=True, open_world_hint=False)


async def serve(project: Path) -> None:
    config = load_config(state := state_folder())
    tools, delegation = ProjectTools(project, state, config), None
    server = MCPServer("longrein", version=__version__, instructions=_INSTRUCTIONS, log_level="WARNING")
    server.add_tool(tools.memory_search, annotations=_ONLY_READS, structured_output=False)
    server.add_tool(tools.memory_add, annotations=_ONLY_ADDS, structured_output=False)
    server.add_tool(tools.verify, structured_output=False)
    if config.delegation and not runs_below(DELEGATED):
        delegation = Delegation(Tasks(state), project, config)
        server.add_tool(delegation.delegate, description=delegation.description, structured_output=False)
        server.add_tool(delegation.follow_task, annotations=_ONLY_READS, structured_output=False)
        server.add_tool(delegation.cancel_task, structured_output=False)
    try:
        await server.run_stdio_async()
    finally:
        if delegation:
            await delegation.close()
        await tools.close()

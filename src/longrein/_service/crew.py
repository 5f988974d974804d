"""Who is there to run the queue's tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from longrein._core.text import counted
from longrein._service.instance import running_daemon
from longrein._tasks.tasks import Tasks

if TYPE_CHECKING:
    from longrein._service.queue.desk import Desk


@dataclass(frozen=True, kw_only=True)
class Crew:
    members: Sequence[str]
    warnings: Sequence[str]
    """About the queued tasks that none of them can take."""


async def crew_at(desk: "Desk", state: Path) -> Crew:
    waiting = [ticket.agent for ticket in await desk.jobs.in_line()]
    if not desk.shared_url:
        if running_daemon(state) is not None:
            return Crew(members=["this machine"], warnings=[])
        warning = f"Nothing runs the {counted(len(waiting), 'queued task')}. Start `longrein serve`."
        return Crew(members=[], warnings=[warning] * bool(waiting))
    workers = await desk.workers.alive()
    had = {agent for agents in workers.values() for agent in agents}
    warnings = [
        f"No worker has {agent or 'an agent'} for the {counted(waiting.count(agent), 'queued task')}. "
        f"Start `longrein worker{f' --agent {agent}' * bool(agent)}`."
        for agent in dict.fromkeys(waiting)
        if not (agent in had if agent else had)
    ]
    return Crew(
        members=[f"{name} ({', '.join(agents)})" for name, agents in workers.items()], warnings=warnings
    )


async def warnings_about(tasks: Tasks) -> Sequence[str]:
    return (await crew_at(cast("Desk", tasks.queue), tasks.state)).warnings if tasks.queue else ()

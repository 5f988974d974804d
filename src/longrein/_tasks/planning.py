"""From a request to a definite agent, project and session."""

import shlex
from dataclasses import dataclass, replace

from longrein._core.errors import UsageError
from longrein._git.repository import Repository, find_repository
from longrein._tasks import projects
from longrein._tasks.request import Request
from longrein._tasks.store import Record, Store
from longrein.agents import Agent, SessionOptions, get_agent
from longrein.agents._registry import first_installed


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: Request
    agent: Agent
    session: SessionOptions
    repository: Repository | None

    def continue_command(self, session_id: str) -> str:
        words = ["longrein", "run", "-C", str(self.session.folder), "--agent", self.agent.name]
        words += ["--model", self.session.model] if self.session.model else []
        # Never `full`: more access than the default is granted anew each time.
        words += ["--access", "readonly"] if self.session.access == "readonly" else []
        return shlex.join([*words, "--session", session_id])


async def make_plan(request: Request, store: Store) -> Plan:
    folder = request.session.project
    repository = await find_repository(folder)
    project = repository.root if repository else folder
    agent = get_agent(request.agent) if isinstance(request.agent, str) else request.agent
    session_id = request.session.session_id
    earlier: Record | None = None
    if request.continue_last:
        if not (earlier := store.last_with_session(project, agent.name if agent else None)):
            whose = f" of {agent.name}'s" if agent else ""
            raise UsageError(f"There is no session{whose} to continue in {project}.", "Start a new one.")
        session_id = earlier.report.session_id
    elif session_id:
        earlier = store.last_of_session(session_id)
    session = replace(
        request.session,
        project=project,
        cwd=folder,
        session_id=session_id,
        trusted=bool(store.facts(project, projects.TRUSTED)),
        allow_rules=store.facts(project, projects.RULE),
    )
    agent = agent or (get_agent(earlier.report.agent) if earlier else first_installed())
    return Plan(request=request, agent=agent, session=session, repository=repository)

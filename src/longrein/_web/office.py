"""Where the page's tasks may run, and with what. All of it comes from the config."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from longrein._channels.keys import job_id
from longrein._config import ProjectSettings, Settings, Web
from longrein._core.errors import UsageError
from longrein._service.queue.desk import Desk
from longrein._tasks.model.job import Job
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.report import OPEN, Report
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.tasks import Tasks
from longrein.agents import Access

CHANNEL = "web"


class Office:
    def __init__(self, settings: Settings, web: Web, state: Path, desk: Desk, here: Path | None) -> None:
        self.settings = settings
        self.state = state
        self.desk = desk
        self.tasks = Tasks(state, desk)
        self.said: dict[str, str] = {}
        """What came of an action, until the page after it has shown that."""
        self._web = web
        self._here = [here] if here else []

    def projects(self) -> list[ProjectSettings]:
        folders = (
            *self._here,
            *(each.path for each in self.settings.projects.values()),
            *self.tasks.projects(),
        )
        return [self._project_at(folder) for folder in dict.fromkeys(folders) if folder.is_dir()]

    async def project_of(self, report: Report) -> ProjectSettings:
        """For a follow-up: the config's grant for its folder, within the limits that the task had."""
        spec = await self.tasks.spec(report.id)
        project = self._project_at(spec.project if spec else Path(report.project))
        if report.access == "readonly" and not report.is_plan and project.access != "readonly":
            project = replace(project, name="", access="readonly", allow_commands=(), sandbox=False)
        if spec and spec.allowed_tools is not None and spec.allowed_tools != project.allowed_tools:
            tools = [tool for tool in spec.allowed_tools if tool in (project.allowed_tools or (tool,))]
            project = replace(project, name="", allowed_tools=tuple(tools), agent=report.agent, model=None)
        return project

    def _project_at(self, folder: Path) -> ProjectSettings:
        """By the nearest table, and of several the strictest. Only a table's own path has its name."""
        around = [each for each in self.settings.projects.values() if folder.is_relative_to(each.path)]
        if not around:
            return ProjectSettings(name="", path=folder, access=self._web.access)
        nearest = min(around, key=lambda each: (-len(each.path.parts), get_args(Access).index(each.access)))
        return nearest if nearest.path == folder else replace(nearest, name="", path=folder)

    async def start(
        self, key: str, folder: str, agent: str, prompt: str, *, worktree: bool, plan: bool
    ) -> str:
        """`key` is the form's, so one that is sent twice is one task. Returns its id."""
        if not (project := next((each for each in self.projects() if str(each.path) == folder), None)):
            raise UsageError(
                "That project is not known here.", "Run a task in it first, or add it to the config."
            )
        spec = self._spec(project, agent, prompt)
        name = f"{CHANNEL}:{key}"
        spec = replace(spec, worktree=spec.worktree or worktree, plan=plan)
        return await self._submit(key, project, spec, name, name)

    async def follow_up(self, key: str, last: Report, prompt: str, *, plan: bool = False) -> str:
        project, job = await self.project_of(last), await self.tasks.standing(last.id)
        if not job and (last.status in OPEN or not last.session_id):
            raise UsageError(
                "That task cannot take a message from here now.", "Wait for its end, or start a new one."
            )
        agent = last.agent if last.agent and self.settings.may_choose(project, last.agent) else ""
        spec = replace(self._spec(project, agent, prompt), plan=plan, worktree=bool(last.branch))
        if (before := await self.tasks.spec(last.id)) and agent:
            limits = {name: getattr(before, name) for name in ("max_cost", "max_tokens")}
            spec = replace(
                spec, model=spec.model or before.model if before.agents == (agent,) else spec.model, **limits
            )
        if last.status not in OPEN and not self.desk.shared_url:  # A session stays on its machine.
            spec = replace(spec, session_id=last.session_id)
        name = f"{CHANNEL}:{last.session_id}"
        return await self._submit(
            key, project, spec, *((job.conversation, job.session_key) if job else (name, name))
        )

    def _spec(self, project: ProjectSettings, agent: str, prompt: str) -> TaskSpec:
        if agent and agent != project.agent:
            if not self.settings.may_choose(project, agent):
                raise UsageError(
                    f"{agent} might do more there than the config grants.", "Name it as the project's agent."
                )
            project = replace(project, agent=agent, model=None)
        return TaskSpec(prompt=prompt, project=project.path).under(project)

    async def _submit(
        self, key: str, project: ProjectSettings, spec: TaskSpec, conversation: str, session: str
    ) -> str:
        if not self.desk.shared_url:
            self.tasks.check_agents(TaskRequest(spec=spec, config=self.settings.config))
        job = Job(
            id=job_id(f"{CHANNEL}:{key}:{spec.project}:{spec.prompt}"),
            spec=spec,
            conversation=conversation,
            session_key=session,
            origin=Origin(channel=CHANNEL, conversation=conversation),
            granted_by=project.name or None,
            may_steer=project.steer,
        )
        await self.tasks.submit(job)
        return job.id

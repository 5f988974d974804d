"""A conversation's project, agent and session."""

import json
from dataclasses import replace

from longrein._channels.chat.messenger import Place
from longrein._channels.chat.store import ChatChoice, ChatStore
from longrein._channels.keys import job_id
from longrein._config import ProjectSettings, Settings
from longrein._core.errors import UsageError
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.job import Job
from longrein._tasks.model.spec import TaskSpec


class Conversation:
    """What is chosen here never includes access: that comes from the config alone.

    The project is read once, so that a slow command stays in it when a later message chooses another.
    """

    def __init__(self, place: Place, store: ChatStore, settings: Settings) -> None:
        self.key = str(place)
        self._store = store
        self._projects = settings.projects
        self._settings = settings
        self._chosen_project = store.chosen(ChatChoice("project", self.key))

    @property
    def project(self) -> ProjectSettings | None:
        name = next(iter(self._projects)) if len(self._projects) == 1 else self._chosen_project
        return self.settings_for(name) if name and name in self._projects else None

    def require_project(self) -> ProjectSettings:
        if (project := self.project) is None:
            raise UsageError("No project is chosen here.", "Choose one with /projects.")
        return project

    def settings_for(self, name: str) -> ProjectSettings:
        project = self._projects[name]
        chosen = self._store.chosen(ChatChoice("agent", self.key, name))
        agent = chosen if chosen and self.may_choose(name, chosen) else project.agent
        model = project.model if agent == project.agent else None
        chosen_model = self._store.chosen(ChatChoice("model", self.key, name, agent or ""))
        return replace(project, agent=agent, model=chosen_model or model)

    def may_choose(self, name: str, agent: str) -> bool:
        return self._settings.may_choose(self._projects[name], agent)

    def choose_project(self, name: str) -> None:
        self._store.choose(ChatChoice("project", self.key), name)
        self._chosen_project = name

    def choose_agent(self, agent: str) -> None:
        name = self.require_project().name
        if not self.may_choose(name, agent):
            cause = (
                f"{agent} might do more in {name} than the config grants, so it cannot be chosen from here."
            )
            raise UsageError(cause, "Name it as the project's agent in the config.")
        self._store.choose(ChatChoice("agent", self.key, name), agent)

    def choose_model(self, model: str | None) -> None:
        project = self.require_project()
        self._store.choose(ChatChoice("model", self.key, project.name, project.agent or ""), model)

    def session_key(self, project: ProjectSettings) -> str:
        cleared_by = self._store.chosen(ChatChoice("cleared-by", self.key, project.name, project.agent or ""))
        return json.dumps([self.key, project.name, str(project.path), project.agent, cleared_by])

    def start_afresh(self, project: ProjectSettings, message_key: str) -> None:
        """Later messages get another session key. Those sent before stay in their session."""
        self._store.choose(ChatChoice("cleared-by", self.key, project.name, project.agent or ""), message_key)

    def set_planning(self, *, is_on: bool) -> None:
        """It lasts no longer than the session."""
        project = self.require_project()
        self._store.choose(
            ChatChoice("planning", self.key, project.name), self.session_key(project) if is_on else None
        )

    def job(self, message_key: str, prompt: str, attachments: Attachments | None = None) -> Job:
        project = self.require_project()
        spec = TaskSpec(prompt=prompt, attachments=attachments or Attachments(), project=project.path)
        is_planning = self._store.chosen(ChatChoice("planning", self.key, project.name)) == self.session_key(
            project
        )
        return Job(
            id=job_id(message_key),
            conversation=self.key,
            session_key=self.session_key(project),
            spec=replace(spec.under(project), plan=is_planning and project.access != "readonly"),
            granted_by=project.name,
        )

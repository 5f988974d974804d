"""A conversation's project, agent and session."""

import hashlib
import json
from dataclasses import replace

from longrein._chat.channel import Place
from longrein._chat.store import ChatStore
from longrein._core.errors import UsageError
from longrein._service.jobs import Job
from longrein._service.settings import ProjectSettings, Settings
from longrein._tasks.attachments import Attachments


class Conversation:
    """What is chosen here never includes access: that comes from the config alone."""

    def __init__(self, place: Place, store: ChatStore, settings: Settings) -> None:
        self.place = place
        self.key = str(place)
        self._store = store
        self._projects = settings.projects
        self._added_agents = {agent.name for agent in settings.config.agents}

    @property
    def project(self) -> ProjectSettings | None:
        name = (
            next(iter(self._projects))
            if len(self._projects) == 1
            else self._store.choice(self.key, "project")
        )
        return self.settings_for(name) if name in self._projects else None

    def require_project(self) -> ProjectSettings:
        if self.project is None:
            raise UsageError("No project is chosen here.", "Choose one with /projects.")
        return self.project

    def settings_for(self, name: str) -> ProjectSettings:
        project = self._projects[name]
        chosen = self._store.choice(self.key, name, "agent")
        agent = chosen if chosen and self.may_choose(name, chosen) else project.agent
        model = project.model if agent == project.agent else None
        return replace(
            project, agent=agent, model=self._store.choice(self.key, name, "model", agent) or model
        )

    def may_choose(self, name: str, agent: str) -> bool:
        """Not one that could do more in that project than the config grants."""
        project = self._projects[name]
        if agent == project.agent:
            return True
        if project.allowed_tools is not None:  # Not every agent can be held to a list of tools.
            return False
        return project.access == "full" or agent not in self._added_agents  # Those are held only if they ask.

    def choose_project(self, name: str) -> None:
        self._store.choose(self.key, "project", value=name)

    def choose_agent(self, agent: str) -> None:
        name = self.require_project().name
        if not self.may_choose(name, agent):
            cause = (
                f"{agent} might do more in {name} than the config grants, so it cannot be chosen from here."
            )
            raise UsageError(cause, "Name it as the project's agent in the config.")
        self._store.choose(self.key, name, "agent", value=agent)

    def choose_model(self, model: str | None) -> None:
        project = self.require_project()
        self._store.choose(self.key, project.name, "model", project.agent, value=model)

    def session_key(self, project: ProjectSettings) -> str:
        era = self._store.choice(self.key, project.name, "era", project.agent)
        return json.dumps([self.key, project.name, str(project.path), project.agent, era])

    def start_afresh(self, project: ProjectSettings, era: str) -> None:
        """Messages that were sent before this stay in their session."""
        self._store.choose(self.key, project.name, "era", project.agent, value=era)

    def job(self, message_key: str, prompt: str, attachments: Attachments | None = None) -> Job:
        project = self.require_project()
        return Job(
            id=job_id(message_key),
            conversation=self.key,
            session_key=self.session_key(project),
            prompt=prompt,
            project=project,
            attachments=attachments or Attachments(),
        )


def job_id(message_key: str) -> str:
    """The same for a message that is handled again after a crash."""
    return hashlib.sha256(message_key.encode()).hexdigest()[:12]

"""The tables of config.toml that only the daemon reads. `schema` says how to declare one."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from longrein._config import FIX_ROUNDS, kinds
from longrein._config.channels import CHANNELS, secrets_of
from longrein._config.schedules import Schedule
from longrein._config.schema import ByName, Key, Table, whole
from longrein._config.user import Config
from longrein._process import environments

if TYPE_CHECKING:  # `longrein verify` looks up the tables' names, and needs no agent.
    from longrein.agents import Access

_Strings = tuple[str, ...]
_GITHUB_EVENTS = ("push", "pull_request", "issues", "workflow_run")
_BRANCHES = ("main", "master", "develop")


@dataclass(frozen=True, kw_only=True)
class ProjectSettings:
    name: str
    path: Annotated[Path, "A folder. A relative one starts from the config's.", kinds.folder]
    description: Annotated[str, "A note on the project."] = ""
    agent: Annotated[str | None, "Default: the first installed."] = None
    model: Annotated[str | None, "Default: the agent's own."] = None
    access: Annotated["Access", "What the agent may do.", kinds.access] = "readonly"
    allowed_tools: Annotated[
        _Strings | None, "The only tools that it may use. It never widens the level."
    ] = None
    allow_commands: Annotated[_Strings, "As --allow-command."] = ()
    verify: Annotated[bool, "Whether changes are built and tested."] = True
    fix_rounds: Annotated[int, "How often failures go back to the agent.", whole(least=0)] = FIX_ROUNDS
    allow_test_changes: Annotated[bool, "As --allow-test-changes."] = False
    gates: Annotated[bool, "Whether CI's linters and type checkers run."] = True
    proof: Annotated[bool, "Whether the proof follows a pass."] = True
    proof_timeout: Annotated[float | None, "As --proof-timeout."] = None
    strict: Annotated[bool, "As --strict."] = False
    close_gaps: Annotated[bool, "Whether gaps go back to the agent, once."] = True
    memory: Annotated[bool, "Whether tasks recall, and are remembered."] = True
    worktree: Annotated[bool, "Whether each session gets a worktree."] = False
    sandbox: Annotated[bool, "As --sandbox."] = False
    review: Annotated[str | None, "As --review."] = None
    wait_for_limit: Annotated[bool, "As --wait-for-limit."] = True
    steer: Annotated[bool, "Whether a message sent during a turn goes to the agent at once."] = True


@dataclass(frozen=True, kw_only=True)
class Webhooks:
    enabled: Annotated[bool, "Whether the port for webhooks is open."] = True
    bind: Annotated[str, "The address to listen on."] = "127.0.0.1"
    port: Annotated[int, "The port to listen on.", kinds.port] = 9876
    secret: Annotated[str | None, "What senders prove themselves with."] = field(default=None, repr=False)
    github_events: Annotated[_Strings, "What notifies: each an event, or event.action."] = _GITHUB_EVENTS
    watched_branches: Annotated[
        _Strings, "Pushes to others are left out. An empty list lets all through."
    ] = _BRANCHES
    max_per_minute: Annotated[int, "Requests from one address."] = 30


@dataclass(frozen=True, kw_only=True)
class Web:
    bind: Annotated[str, "The address to listen on."] = "127.0.0.1"
    port: Annotated[int, "The port to listen on.", kinds.port] = 9877
    hosts: Annotated[_Strings, "Other names under which the page is reached."] = ()
    access: Annotated[
        "Access", "What its tasks may do in a project that the config does not name.", kinds.access
    ] = "readonly"


@dataclass(frozen=True, kw_only=True)
class Voice:
    model: Annotated[str, "A faster-whisper model's name or folder."] = "base"
    language: Annotated[str | None, "A code such as en. Default: detected."] = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Times are in seconds, unless the name says otherwise."""

    timeout: Annotated[float, "For a task from a chat, /verify or a plugin's command."] = 3600
    idle_timeout: Annotated[float, "How long an agent may be silent."] = 300
    command_timeout: Annotated[float, "For /run, and for each program that a plugin starts."] = 60
    approval_timeout: Annotated[float, "Until a request or a question that nobody answers is refused."] = 600
    session_ttl_hours: Annotated[float, "Idle time until a session expires."] = 24
    max_running: Annotated[int, "Tasks that run at once."] = 8
    max_queued: Annotated[int, "Tasks that wait or run in one chat or topic."] = 100
    warm_sessions: Annotated[int, "Idle agents that are kept running.", whole(least=0)] = 4
    warm_minutes: Annotated[float, "How long each is kept."] = 15


@dataclass(frozen=True, kw_only=True)
class Settings:
    file: Path | None = None
    config: Config = field(default_factory=Config)
    """What every task has, at a terminal too."""
    channels: Mapping[str, Any] = field(default_factory=dict)
    """The tables of those that are on."""
    projects: Annotated[Mapping[str, ProjectSettings], ByName(Table(ProjectSettings))] = field(
        default_factory=dict
    )
    commands: Annotated[
        Mapping[str, _Strings], "An alias for /run: a line, or a list of words.", ByName(kinds.command)
    ] = field(default_factory=dict)
    plugins: Annotated[
        Mapping[str, Mapping[str, Any]],
        "A plugin: true, false, or a table of its options.",
        ByName(kinds.plugin),
    ] = field(default_factory=dict)
    schedules: Annotated[Mapping[str, Schedule], ByName(Table(Schedule))] = field(default_factory=dict)
    webhooks: Annotated[Webhooks | None, Table(Webhooks)] = None
    web: Annotated[Web | None, Table(Web)] = None
    voice: Annotated[Voice | None, Table(Voice)] = None
    limits: Annotated[Limits, Table(Limits)] = field(default_factory=Limits)
    warnings: tuple[str, ...] = ()

    def may_choose(self, project: ProjectSettings, agent: str) -> bool:
        """Not one that could do more in that project than the config grants."""
        if agent == project.agent:
            return True
        if project.allowed_tools is not None:  # Not every agent can be held to a list of tools.
            return False
        # An agent from the config keeps to a level only as far as it asks before it acts.
        return project.access == "full" or all(agent != added.name for added in self.config.agents)

    def without_secrets(self, text: str) -> str:
        """For logs and for the chat: an agent may have read the config, or printed its environment."""
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return text

    @property
    def tokens(self) -> list[str]:
        """The channels' own secrets."""
        return [token for table in self.channels.values() for token in secrets_of(table)]

    @functools.cached_property
    def secrets(self) -> list[str]:
        withheld = os.environ.keys() - environments.for_checks().keys()
        names = {name for name in withheld if not name.startswith("GIT_")} | {"GH_TOKEN", "GITHUB_TOKEN"}
        tails = (token.rpartition(":")[2] for token in self.tokens)  # After the id of an account.
        found = (*self.tokens, *tails, *(os.environ.get(name, "") for name in names))
        # A short one is a placeholder, and may be an ordinary word.
        secrets = [secret for secret in found if len(secret) >= 12]
        if self.webhooks and self.webhooks.secret and len(self.webhooks.secret) >= 6:
            secrets.append(self.webhooks.secret)
        return secrets


def all_keys() -> dict[str, Key]:
    """Every key that config.toml may have. The user chooses each NAME."""
    of_channels = (key for name, entry in CHANNELS.items() for key in entry.keys.described(f"{name}."))
    return dict((*Table(Config).described(), *of_channels, *Table(Settings).described()))

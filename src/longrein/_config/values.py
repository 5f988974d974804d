"""What can be set, and the defaults."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longrein._config import FIX_ROUNDS
from longrein._config.user import Config
from longrein._process import environments
from longrein.agents import Access


@dataclass(frozen=True, kw_only=True)
class Telegram:
    bot_token: str = field(repr=False)
    allowed_users: tuple[int, ...]
    allowed_groups: tuple[int, ...] = ()
    """Every member of these is admitted."""
    notified_chats: tuple[int, ...]
    max_message_length: int = 4096
    api_url: str = "https://api.telegram.org"


@dataclass(frozen=True, kw_only=True)
class ProjectSettings:
    name: str
    path: Path
    agent: str | None = None
    model: str | None = None
    access: Access = "readonly"
    description: str = ""
    allowed_tools: tuple[str, ...] | None = None
    allow_commands: tuple[str, ...] = ()
    verify: bool = True
    allow_test_changes: bool = False
    memory: bool = True
    worktree: bool = False
    fix_rounds: int = FIX_ROUNDS


@dataclass(frozen=True, kw_only=True)
class Webhooks:
    port: int = 9876
    bind: str = "127.0.0.1"
    secret: str | None = field(default=None, repr=False)
    github_events: tuple[str, ...] = ("push", "pull_request", "issues", "workflow_run")
    watched_branches: tuple[str, ...] = ("main", "master", "develop")
    max_per_minute: int = 30


@dataclass(frozen=True, kw_only=True)
class Voice:
    model: str = "base"
    language: str | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Times are in seconds, unless the name says otherwise."""

    timeout: float = 3600
    idle_timeout: float = 300
    command_timeout: float = 60
    approval_timeout: float = 600
    session_ttl_hours: float = 24
    max_running: int = 8
    max_queued: int = 100
    """For each conversation."""
    warm_sessions: int = 4
    warm_minutes: float = 15


@dataclass(frozen=True, kw_only=True)
class Settings:
    file: Path | None = None
    config: Config = field(default_factory=Config)
    """What every task has, at a terminal too."""
    telegram: Telegram | None = None
    projects: Mapping[str, ProjectSettings] = field(default_factory=dict)
    commands: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    plugins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Those that are on, each with its options."""
    webhooks: Webhooks | None = None
    voice: Voice | None = None
    limits: Limits = field(default_factory=Limits)
    warnings: tuple[str, ...] = ()

    def without_secrets(self, text: str) -> str:
        """For logs and for the chat: an agent may have read the config, or printed its environment."""
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return text

    @functools.cached_property
    def secrets(self) -> list[str]:
        token = self.telegram.bot_token if self.telegram else ""
        withheld = os.environ.keys() - environments.for_checks().keys()
        names = {name for name in withheld if not name.startswith("GIT_")} | {"GH_TOKEN", "GITHUB_TOKEN"}
        found = (token, token.rpartition(":")[2], *(os.environ.get(name, "") for name in names))
        # A short one is a placeholder, and may be an ordinary word.
        secrets = [secret for secret in found if len(secret) >= 12]
        if self.webhooks and self.webhooks.secret and len(self.webhooks.secret) >= 6:
            secrets.append(self.webhooks.secret)
        return secrets

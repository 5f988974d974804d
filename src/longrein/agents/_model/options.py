"""A session's options as longrein's own code needs them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from longrein._core.disk.state import state_folder
from longrein._core.serialization import to_json
from longrein._process import environments
from longrein.agents._access.tools import common_name
from longrein.agents._model.contract import SessionOptions


@dataclass(frozen=True, kw_only=True)
class LaunchOptions(SessionOptions):
    state: Path = field(default_factory=state_folder)
    allow_rules: Sequence[str] = ()
    """Rules of earlier requests that were answered "always"."""
    running_usage: bool = False
    """Whether to emit `UsageUpdated`."""
    announces_edits: bool = False
    """Whether to emit `EditBegins`."""
    asks_a_person: bool = False
    """Whether `approve` shows the request to someone, and is not a program's own judgement."""
    runs_checks: bool = False
    """Whether the project's checks run unasked, in the `TaskShell` that each task lends its session."""
    sandbox: bool = False
    """Likewise for every other command, without a network."""

    @classmethod
    def of(cls, options: SessionOptions) -> Self:
        return options if isinstance(options, cls) else cls(**vars(options))

    @property
    def folder(self) -> Path:
        return self.cwd or self.project

    @property
    def loads_project_settings(self) -> bool:
        return self.trusted or self.access == "full"

    @property
    def gated(self) -> bool:
        """Whether any tool call might be refused."""
        return self.access != "full" or self.allowed_tools is not None

    @property
    def diverts_commands(self) -> bool:
        return self.runs_checks or self.sandbox

    @property
    def offers_no_tools(self) -> bool:
        return self.allowed_tools is not None and not self.allowed_tools

    @property
    def mcp_timeout(self) -> int:
        """Whole seconds for a call to one of `mcp_servers`: as many as the turn has, and at most a day."""
        return math.ceil(min(self.timeout, 24 * 3600))

    def offers(self, tool: str) -> bool:
        return self.allowed_tools is None or common_name(tool) in map(common_name, self.allowed_tools)

    def mcp_settings(self, **more: object) -> dict[str, dict[str, Any]]:
        """`mcp_servers` as most agents' settings have them, each with `more`."""
        return {name: {**to_json(server), **more} for name, server in self.mcp_servers.items()}

    @property
    def model_flag(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []

    def environment(self, own_variables: Iterable[str]) -> dict[str, str]:
        """The agent's environment, given the names or patterns of the variables that it reads."""
        wanted = (*own_variables, *self.pass_env)
        return {
            **(environments.inherited() if self.inherit_env else environments.minimal(wanted)),
            **self.env,
        }

"""`[run]`: the defaults of `longrein run` and `longrein chat`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from longrein._config import kinds
from longrein._config.schema import ByName, Table


@dataclass(frozen=True, kw_only=True)
class RunDefaults:
    """None is not set."""

    name: str = ""
    agent: Annotated[str | None, "As --agent."] = None
    model: Annotated[str | None, "As --model, for that agent."] = None
    allow_commands: Annotated[tuple[str, ...], "As --allow-command."] = ()
    worktree: Annotated[bool | None, "As --worktree, for a new session.", kinds.flag] = None
    strict: Annotated[bool | None, "As --strict.", kinds.flag] = None
    review: Annotated[str | None, "As --review. false is none.", kinds.name_or_off] = None


@dataclass(frozen=True, kw_only=True)
class RunTable(RunDefaults):
    projects: Annotated[Mapping[str, RunDefaults], ByName(Table(RunDefaults))] = field(default_factory=dict)

    def defaults_in(self, folder: Path) -> dict[str, Any]:
        """Of the tables whose path holds that folder, the innermost wins. Their commands add up."""
        places = {Path(os.path.realpath(os.path.expanduser(p))): table for p, table in self.projects.items()}  # noqa: PTH111
        found: dict[str, Any] = {"allow_commands": ()}
        for table in (self, *(places[place] for place in sorted(places) if folder.is_relative_to(place))):
            given = {
                key: value for key in Table(RunDefaults).keys if (value := getattr(table, key)) is not None
            }
            if table.agent:  # A model's name means nothing to another agent.
                found.pop("model", None)
            found |= given | {"allow_commands": (*found["allow_commands"], *table.allow_commands)}
        return found

"""What a worktree's branch cannot tell about its folder."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.disk.stamps import stamp_of
from longrein._core.serialization import from_json, to_json


@dataclass(frozen=True, kw_only=True)
class CheckoutNotes:
    large: Mapping[str, str] = field(default_factory=dict)
    """The user's large untracked files, each with the stamp that it was copied with."""
    ignored: Mapping[str, str] = field(default_factory=dict)
    """Likewise the ignored ones, which must stay off the branch even if .gitignore changes."""
    by_hand: tuple[str, ...] = ()
    """What had been edited by hand when a later task began."""
    settled_ns: int | None = None
    """When longrein last wrote there."""
    published: str | None = None
    """The last commit that went to a pull request."""

    def borrowed(self, checkout: Path) -> list[str]:
        """The copies that are still as they came."""
        return [path for path, was in {**self.large, **self.ignored}.items() if stamp(checkout / path) == was]


def read_notes(file: Path) -> CheckoutNotes:
    try:
        return from_json(CheckoutNotes, json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):
        return CheckoutNotes()


def write_notes(file: Path, notes: CheckoutNotes) -> None:
    partial = file.with_suffix(f".{os.getpid()}")
    try:
        partial.write_text(json.dumps(to_json(notes)))
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def stamp(file: Path) -> str | None:
    """As text, for JSON."""
    return "{1} {0}".format(*found) if (found := stamp_of(file)) else None


def stamps(root: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: found for path in paths if (found := stamp(root / path))}

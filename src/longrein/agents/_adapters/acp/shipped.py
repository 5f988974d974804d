"""For an agent that reads a repository's instructions whatever it is told, links and all."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein.agents._access.instructions import links_out, settings_folders
from longrein.agents._model.contract import AgentError
from longrein.agents._model.options import LaunchOptions

TRUST_REMEDY = "Read it and run `longrein trust`, or use another agent."


def refuse_links_out(agent: str, options: LaunchOptions, names: Sequence[str]) -> None:
    """`names` are the files and folders that it reads."""
    seen: set[str] = set()
    for top in (folder / name for folder in settings_folders(options) for name in names):
        for path in _with_links_below(top, seen) if os.path.lexists(top) else ():
            if links_out(options, [str(path)]):
                cause = f"{agent} would follow a link out of this repository for its instructions: {path}."
                raise AgentError(cause, TRUST_REMEDY, code="untrusted")


def _with_links_below(path: Path, seen: set[str]) -> Iterator[Path]:
    """Each comes before it is followed."""
    yield path
    if os.path.isdir(path) and (real := os.path.realpath(path)) not in seen:  # noqa: PTH112 - it never raises
        seen.add(real)
        for entry in path.glob("*"):
            if entry.is_symlink() or entry.is_dir():
                yield from _with_links_below(entry, seen)

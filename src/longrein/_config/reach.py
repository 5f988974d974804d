"""The daemon's own files must lie where no agent can rewrite them, or it could grant itself more."""

from collections.abc import Iterable
from pathlib import Path

from longrein._config.settings import ProjectSettings
from longrein._core.errors import UsageError
from longrein._core.protected import is_protected


def holding(file: Path, projects: Iterable[ProjectSettings]) -> list[ProjectSettings]:
    """Those below `full` access whose agent can read the file."""
    return [project for project in projects if project.access != "full" and _ways_in(file, project)]


def check_out_of_reach(file: Path, projects: Iterable[ProjectSettings]) -> None:
    for project in projects:
        ways = _ways_in(file, project) if project.access == "read-write" else []
        if not all(is_protected(way.parts[0]) for way in ways):  # Only there is it kept from the checks too.
            raise UsageError(
                f"{file} lies in the project {project.name}, whose agent could edit it and gain full access.",
                "Move it out of the project.",
            )


def _ways_in(file: Path, project: ProjectSettings) -> list[Path]:
    """From the project's top to the file, and to a link that stands for it."""
    top = next((up for up in (project.path, *project.path.parents) if (up / ".git").exists()), project.path)
    places = {file.resolve(), file.parent.resolve() / file.name}
    return [place.relative_to(top) for place in places if place.is_relative_to(top)]

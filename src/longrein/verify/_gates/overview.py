"""What was found in a project's automation, for `longrein doctor`."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._git.repository import find_repository
from longrein.verify._gates.plans import plans_of
from longrein.verify._model.routine import RoutineStep
from longrein.verify._project.project_file import NAME, ProjectFile, parse_project_file, read_project_file
from longrein.verify._routine.base_files import BaseFiles
from longrein.verify._routine.reader import habits_for, read_routine


@dataclass(frozen=True, kw_only=True)
class FoundCommand:
    name: str
    command: str
    folder: str
    source: str


@dataclass(frozen=True, kw_only=True)
class Overview:
    tests: list[FoundCommand]
    gates: list[FoundCommand]
    problems: list[str]


async def overview_of(folder: Path) -> Overview | None:
    """Of the files as they are now."""
    if (repository := await find_repository(folder)) is None:
        return None
    files = await repository.files()
    routine, habits = read_routine(BaseFiles(repository.root, files)), habits_for(files)
    problems = [f"{path} cannot be read: {why}" for path, why in routine.unread.items()]
    try:
        settings = parse_project_file(read_project_file(repository.root))
    except UsageError as error:
        settings, problems = ProjectFile(), [*problems, str(error)]
    found = {
        "test": [_found(step.program, step) for each in habits for step in routine.calling(each.is_test)],
        "lint": [_found(plan.checker.name, plan.step) for plan in plans_of(routine, habits, settings)],
    }
    for check in settings.checks:
        found[check.kind].append(
            _found(check.name, RoutineStep(words=check.argv, folder=check.path, source=NAME))
        )
    tests, gates = (list(dict.fromkeys(commands)) for commands in found.values())
    return Overview(tests=tests, gates=gates, problems=problems)


def _found(name: str, step: RoutineStep) -> FoundCommand:
    return FoundCommand(name=name, command=shlex.join(step.words), folder=step.folder, source=step.source)

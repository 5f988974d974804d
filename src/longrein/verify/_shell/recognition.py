"""Whether a command is one of those that a project's verification runs, however it is spelled."""

import re
from collections.abc import Sequence

from longrein.verify._gates.plans import plans_of
from longrein.verify._model.routine import ProjectFiles, RoutineStep
from longrein.verify._project.project_file import ProjectFile
from longrein.verify._routine.reader import ends_of, habits_for, read_routine
from longrein.verify._toolchains.registry import TOOLCHAINS, each_language

_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".", "xargs")


def is_a_check(words: Sequence[str], folder: str, base: ProjectFiles, settings: ProjectFile) -> bool:
    if len(words) == 2 and words[0] in ("source", ".") and words[1].endswith("/bin/activate"):
        return True
    if any(tuple(words) == tuple(check.argv) for check in settings.checks):
        return True
    return all(_is_one(each, folder, base, settings) for each in _for_each_target(words))


def _for_each_target(words: Sequence[str]) -> list[Sequence[str]]:
    """`make test deploy` is two commands."""
    takers = {program: options for facts in TOOLCHAINS for program, options in facts.target_takers.items()}
    for at, word in enumerate(words):
        if (with_value := takers.get(word.rpartition("/")[2])) is not None:
            places = [
                place
                for place in range(at + 1, len(words))
                if not re.search(r"^-|=|^\d+$", words[place]) and words[place - 1] not in with_value
            ]
            return [
                [word for place, word in enumerate(words) if place == kept or place not in places]
                for kept in places
            ] or [words]
    return [words]


def _is_one(words: Sequence[str], folder: str, base: ProjectFiles, settings: ProjectFile) -> bool:
    """A script or a target counts only if all that it comes to does: one for a release may test, too."""
    step = RoutineStep(words=tuple(words), folder=folder, source="")
    habits = habits_for(base.paths)
    present = (facts for facts in each_language() if any(path.endswith(facts.signs) for path in base.paths))
    starts = [tuple(command.split()) for facts in present for command in facts.own_commands]
    gates = [plan.checker for plan in plans_of(read_routine(base), habits, settings)]

    def is_named(step: RoutineStep) -> bool:
        return any((step.program, *step.words[1:])[: len(start)] == start for start in starts) or any(
            step.words[: len(check.argv)] == tuple(check.argv) for check in settings.checks
        )

    def is_known(step: RoutineStep) -> bool:
        is_a_gate = any(checker.calls(step) is not None for checker in gates)
        return is_named(step) or is_a_gate or any(each.is_test(step) for each in habits)

    if is_named(step):
        return True
    ends = ends_of(step, base, is_known) if step.program not in _SHELLS else []
    return bool(ends) and all(map(is_known, ends))

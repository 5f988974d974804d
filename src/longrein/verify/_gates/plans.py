"""Which of a project's commands are gates."""

import re
from collections.abc import Iterator, Sequence

from longrein.verify._model.checkers import Checker, GatePlan, having
from longrein.verify._model.routine import Habits, Routine, RoutineStep, without_flags
from longrein.verify._project import layout
from longrein.verify._project.project_file import ProjectFile
from longrein.verify._project.shell import with_inner

_CHECKS_NOTHING = ("--version", "-V", "--help", "-h", "--watch", "--init")


def plans_of(routine: Routine, habits: Sequence[Habits], settings: ProjectFile) -> list[GatePlan]:
    """Less those that longrein.toml leaves out, or has a check of its own for."""
    own = {check.name for check in settings.checks}
    lints = with_inner(check.argv for check in settings.checks if check.kind == "lint")
    theirs = [RoutineStep(words=tuple(words), source="") for words in lints if words]
    checkers = [
        checker
        for each in habits
        for checker in each.checkers
        if checker.name not in own and all(checker.calls(step) is None for step in theirs)
        if settings.gates is None or checker.name in settings.gates
    ]
    plans: dict[object, GatePlan] = {}
    for plan in (plan for step in routine.steps if step.in_ci for plan in _plans(step, checkers)):
        hook = plan.step.hook
        # A matrix may run it for each version of the language.
        arguments = (re.sub(r"\b\d+\.\d+$", "", word) for word in plan.arguments)
        plans.setdefault((plan.checker, plan.step.folder, *arguments, hook and hook.takes), plan)
    return list(plans.values())


def _plans(step: RoutineStep, checkers: Sequence[Checker]) -> Iterator[GatePlan]:
    for checker in checkers:
        if (given := checker.calls(step)) is None or step.is_run_anyway or step.may_fail:
            continue
        mends = checker.rewrites(given) and not step.refuses_rewrites
        if not (mends or having(*_CHECKS_NOTHING, *checker.never_fails_with)(given)):
            arguments = without_flags(given, checker.drops, checker.drops_valued)
            yield GatePlan(checker=checker, step=step, arguments=arguments)


def files_for(plan: GatePlan, paths: Sequence[str]) -> list[str]:
    """Those that it looks at."""
    hook, checker = plan.step.hook, plan.checker
    kinds = [p for p in paths if p.endswith(checker.endings) and (not hook or hook.takes(p))]
    return (
        kinds
        if hook or "$" in plan.step.folder
        else [p for p in kinds if layout.contains(plan.step.folder, p)]
    )


def has_new_settings(plan: GatePlan, changed: Sequence[str]) -> bool:
    return any(layout.named(path, (*plan.checker.settings, *plan.checker.style)) for path in changed)


def is_called_for(plan: GatePlan, changed: Sequence[str], files: Sequence[str]) -> bool:
    return bool(files_for(plan, files if has_new_settings(plan, changed) else changed))

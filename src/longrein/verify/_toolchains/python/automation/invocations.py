"""How a project starts its own tests. Only what chooses and configures them is taken over."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep, values_of, without_flags
from longrein.verify._project import layout

SCRIPT_NAMES = ("runtests.py", "run_tests.py", "run-tests.py")

_DJANGO = ("django", "django-admin", "django-admin.py", "manage.py")
_KEPT = ("--doctest-modules", "--doctest-plus", "--strict-markers", "--nomigrations", "--no-migrations")
_KEPT_VALUED = (
    *("-m", "-k", "-W", "-c", "--ignore", "--ignore-glob", "--deselect", "--ds", "--import-mode"),
    "--doctest-glob",
)
_OTHER_VALUED = r"-[npor]|--(?:cov[\w-]*|junit-?xml|rootdir|basetemp|tb|color|dist|durations|maxfail|timeout)"
_NOT_TAKEN = (
    r"PATH|HOME|CI|VIRTUAL_ENV|.*COLOR.*|(?:COV|UV_|PIP_|LD_|DYLD_|PYTEST_|TOX|PYTHON(?!PATH|HASH|UTF8)).*"
)
_LEAVING_OUT = ("-m", "-k", "--ignore", "--ignore-glob", "--deselect")
_NO_TEST_FILES = "--override-ini=python_files=-"
_STARTS_A_RUNNER = rb"unittest|django|pytest"
_MOST_RUNS = 3


@dataclass(frozen=True, kw_only=True)
class RunnerStart:
    flags: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """From the project's top. None for all that the runner finds."""
    script: tuple[str, ...] = ()
    """What starts the runner, if something of the project's does."""
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def has_doctests(self) -> bool:
        return any(flag.startswith("--doctest") for flag in self.flags)

    def reaches(self, path: str) -> bool:
        return not self.paths or any(layout.contains(top, path) for top in self.paths)


def runner_in(step: RoutineStep) -> Literal["pytest", "django", "script", "unittest"] | None:
    if step.program in ("pytest", "py.test", "unittest"):
        return "unittest" if step.program == "unittest" else "pytest"
    if step.program in _DJANGO and "test" in step.words[1:2]:
        return "django"
    return "script" if step.program in SCRIPT_NAMES else None


def steps_in(folder: str, workspace: Workspace) -> list[RoutineStep]:
    return workspace.routine.calling(lambda step: runner_in(step) and step.folder == folder)


def own_starts(steps: Sequence[RoutineStep], workspace: Workspace) -> list[RunnerStart]:
    """Scripts, or one of Django's commands, unless the project starts pytest itself."""
    starts: list[tuple[str, ...]] = []
    for step in () if "pytest" in map(runner_in, steps) else steps:
        is_file = step.program in ("manage.py", *SCRIPT_NAMES)
        if is_file and not workspace.file_has(layout.join(step.folder, step.words[0]), _STARTS_A_RUNNER):
            continue
        if runner_in(step) == "script":
            given = without_flags(step.words[1:], ["--coverage"], ["--testrunner"])
            starts.append((step.words[0], *(given if step.is_known else ())))
        elif runner_in(step) == "django" and not starts:  # Without its labels, which may be only some.
            values = (
                (flag, v) for flag in ("--settings", "--pythonpath") for v in values_of(step.words, flag)
            )
            flags = (f"{flag}={value}" for flag, value in values if "$" not in value)
            starts.append((step.words[0] if is_file else "django", "test", "--noinput", *flags))
    return [RunnerStart(script=start, env=variables_of(steps)) for start in dict.fromkeys(starts)][
        :_MOST_RUNS
    ]


def variables_of(steps: Sequence[RoutineStep]) -> dict[str, str]:
    """Those that all of them have. An address would lead to a server of CI's."""
    return {
        name: value
        for step in steps[:1]
        for name, value in step.env.items()
        if not (re.fullmatch(_NOT_TAKEN, name) or re.search(r"[$`\0]|://", value)) and name.isidentifier()
        if name == "DJANGO_SETTINGS_MODULE" or all(other.env.get(name) == value for other in steps)
    }


def of_pytest(steps: Sequence[RoutineStep], tests: Sequence[str], workspace: Workspace) -> list[RunnerStart]:
    """The run of all the tests, and then any that are only for doctests.

    A command's paths never narrow the first: CI may run the other tests in a way that cannot be read.
    """
    found = [_read(step, workspace) for step in steps if runner_in(step) == "pytest"]
    main = [flag for each in found[:1] for flag in each.flags if all(flag in other.flags for other in found)]
    main = [flag for flag in main if not flag.startswith("--doctest")]
    main += (flag for each in found if not each.paths for flag in each.flags if flag.startswith("--doctest"))
    runs: dict[tuple[tuple[str, ...], tuple[str, ...]], None] = {(tuple(dict.fromkeys(main)), ()): None}
    for each in (each for each in found if each.has_doctests):
        if sources := tuple(path for path in each.paths if path not in tests):
            runs[(*each.flags, _NO_TEST_FILES), sources] = None
    return [RunnerStart(flags=flags, paths=paths, env=variables_of(steps)) for flags, paths in runs][
        :_MOST_RUNS
    ]


def _read(step: RoutineStep, workspace: Workspace) -> RunnerStart:
    flags, operands = list[str](), list[str]()
    for flag, value in _arguments(step.words[1:]):
        is_few = flag in ("-m", "-k") and not value.startswith("not ")
        is_gone = flag == "-c" and not (workspace.root / step.folder / value).is_file()
        is_only_offered = flag in _LEAVING_OUT and not step.in_ci
        if flag in _KEPT or (
            flag in _KEPT_VALUED and "$" not in value and not (is_few or is_gone or is_only_offered)
        ):
            flags.append(flag + "=" * (flag in _KEPT_VALUED and flag.startswith("--")) + value)
        elif not flag:
            operands.append(value)
    if "--pyargs" in step.words:
        names = [name.replace(".", "/") for name in operands]
        operands = [
            f"{top}{name}{ending}" for name in names for top in ("", "src/") for ending in ("", ".py")
        ]
    inside = (word for word in operands if not (word.startswith("/") or ".." in word))
    matched = (glob.glob(word, root_dir=workspace.root / step.folder) for word in inside)  # noqa: PTH207
    paths = tuple(sorted(layout.join(step.folder, path) for found in matched for path in found))
    if operands and not paths:  # With no paths, doctests would import every script that there is.
        flags = [flag for flag in flags if not flag.startswith("--doctest")]
    return RunnerStart(flags=tuple(flags), paths=paths)


def _arguments(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each flag with its value. An operand has no flag."""
    rest = list(words)
    while rest:
        flag, equals, value = (word := rest.pop(0)).partition("=")
        takes_next = (flag in _KEPT_VALUED or re.fullmatch(_OTHER_VALUED, flag)) and flag != "--cov-branch"
        if not word.startswith("-"):
            yield "", word
        elif flag[:2] in _KEPT_VALUED and flag[2:]:
            yield word[:2], word[2:]
        else:
            yield flag, rest.pop(0) if takes_next and not equals and rest and rest[0][:1] != "-" else value

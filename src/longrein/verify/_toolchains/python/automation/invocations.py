"""How a project starts its own tests. Only what chooses and configures them is taken over."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import Step, values_of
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
_MOST_EXTRAS = 2


@dataclass(frozen=True, kw_only=True)
class Invocation:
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


def runner_in(step: Step) -> Literal["pytest", "django", "script", "unittest"] | None:
    if step.program in ("pytest", "py.test", "unittest"):
        return "unittest" if step.program == "unittest" else "pytest"
    if step.program in _DJANGO and "test" in step.words[1:2]:
        return "django"
    return "script" if step.program in SCRIPT_NAMES else None


def steps_in(folder: str, workspace: Workspace) -> list[Step]:
    return workspace.routine.calling(lambda step: runner_in(step) and step.folder == folder)


def own_start(steps: Sequence[Step], workspace: Workspace) -> Invocation | None:
    """A script or one of Django's commands, unless the project starts pytest itself."""
    for step in () if "pytest" in map(runner_in, steps) else steps:
        script, is_script = (
            layout.join(step.folder, step.words[0]),
            step.program in ("manage.py", *SCRIPT_NAMES),
        )
        if runner_in(step) == "unittest" or (
            is_script and not workspace.file_has(script, rb"unittest|django|pytest")
        ):
            continue
        flags = [
            f"{f}={v}"
            for f in ("--settings", "--pythonpath")
            for v in values_of(step.words, f)
            if "$" not in v
        ]
        command = ["test", "--noinput"] * (runner_in(step) == "django")
        start = step.words[0] if is_script else "django"
        return Invocation(script=(start, *command, *flags), env=variables_of(steps))
    return None


def variables_of(steps: Sequence[Step]) -> dict[str, str]:
    """Those that all of them have. An address would lead to a server of CI's."""
    return {
        name: value
        for step in steps[:1]
        for name, value in step.env.items()
        if not (re.fullmatch(_NOT_TAKEN, name) or re.search(r"[$`\0]|://", value)) and name.isidentifier()
        if name == "DJANGO_SETTINGS_MODULE" or all(other.env.get(name) == value for other in steps)
    }


def of_pytest(steps: Sequence[Step], tests: Sequence[str], workspace: Workspace) -> list[Invocation]:
    """The run of the tests, and then any that are only for doctests.

    CI may run the rest of the tests in a way that cannot be read. So no choice of a few is taken over.
    """
    env, found = (
        variables_of(steps),
        [_read(step, workspace) for step in steps if runner_in(step) == "pytest"],
    )

    def is_broad(each: Invocation) -> bool:
        return 2 * sum(map(each.reaches, tests)) >= len(tests)

    extras = {(each.flags, each.paths): each for each in found if each.has_doctests and not is_broad(each)}
    rest = [each for each in found if (each.flags, each.paths) not in extras] or [Invocation()]
    first = next((each for each in rest if each.has_doctests), rest[0])
    flags = [f for f in first.flags if f.startswith("--doctest") or all(f in other.flags for other in rest)]
    main = Invocation(flags=tuple(flags), paths=tuple(dict.fromkeys(p for each in rest for p in each.paths)))
    if not first.paths or not (first.has_doctests or (all(each.paths for each in rest) and is_broad(main))):
        main = replace(main, paths=())
    wanted = (path for path in tests if path in workspace.changed or any(each.reaches(path) for each in rest))
    main = replace(main, paths=(*main.paths, *(path for path in wanted if not main.reaches(path))))
    return [replace(each, env=env) for each in (main, *[*extras.values()][:_MOST_EXTRAS])]


def _read(step: Step, workspace: Workspace) -> Invocation:
    flags, paths, is_sure = list[str](), list[str](), True
    for flag, value in _arguments(step.words[1:]):
        is_few = flag in ("-m", "-k") and not value.startswith("not ")
        is_gone = flag == "-c" and not (workspace.root / step.folder / value).is_file()
        if flag in _KEPT or (flag in _KEPT_VALUED and "$" not in value and not (is_few or is_gone)):
            flags.append(flag + "=" * (flag in _KEPT_VALUED and flag.startswith("--")) + value)
        elif not flag:
            matched = glob.glob(value, root_dir=workspace.root / step.folder)  # noqa: PTH207
            paths += sorted(layout.join(step.folder, path) for path in matched)
            is_sure &= bool(matched) and not (os.path.isabs(value) or ".." in value)  # noqa: PTH117
    return Invocation(
        flags=tuple(flags), paths=tuple(paths) if is_sure and "--pyargs" not in step.words else ()
    )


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

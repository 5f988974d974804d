"""The launchers, task runners, hooks and actions of Python projects."""

from collections.abc import Iterator

from longrein.verify._model.routine import Habits, ProjectFiles, RoutineStep, after_flags, launching
from longrein.verify._toolchains.python.automation.checkers import CHECKERS
from longrein.verify._toolchains.python.automation.invocations import SCRIPT_NAMES, runner_in
from longrein.verify._toolchains.python.automation.nox import follow_nox
from longrein.verify._toolchains.python.automation.tox import follow_tox

_VALUED = (
    *("--with", "--with-requirements", "--from", "--spec", "--python", "-p", "--package", "--project"),
    *("--group", "--only-group", "--no-group", "--extra", "--no-extra", "--env-file", "--resolution"),
)
_OF_PYTHON_AND_COVERAGE = ("-W", "-X", "--source", "--rcfile", "--omit", "--include", "--data-file")


def _follow_python(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    if "-c" not in step.words[1:3]:
        yield step.running(*after_flags(step.words[1:], _OF_PYTHON_AND_COVERAGE))


def _follow_manager(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    for subcommand in (["run"], ["tool", "run"]):
        yield from launching(*subcommand, valued=_VALUED, moving=["--directory", "-C"])(step, files)


HABITS = Habits(
    followers={
        r"(?:python|pypy)[\d.]*|py": _follow_python,
        r"coverage": launching("run", valued=_OF_PYTHON_AND_COVERAGE),
        r"uv|poetry|pdm|pipenv|pipx|rye|hatch|pixi": _follow_manager,
        r"uvx|npx": launching(valued=_VALUED),
        r"tox": follow_tox,
        r"nox": follow_nox,
    },
    offers={
        **dict.fromkeys(("tox.ini", "tox.toml", "pyproject.toml"), "tox"),
        "noxfile.py": "nox",
        **{name: name for name in SCRIPT_NAMES},
    },
    hooks={
        **dict.fromkeys(("ruff", "ruff-check"), "ruff check --force-exclude"),
        "ruff-format": "ruff format --force-exclude",
        **dict.fromkeys(("black", "black-jupyter"), "black"),
        "flake8": "flake8",
        "mypy": "mypy | --ignore-missing-imports --scripts-are-modules",
        "pyright": "pyright",
    },
    actions={
        **dict.fromkeys(
            ("astral-sh/ruff-action", "chartboost/ruff-action"), "ruff@{version} {args:check} {src}"
        ),
        "psf/black": "black {options:--check} {src:.}",
        "py-actions/flake8": "flake8 {args} {path:.}",
        "jakebailey/pyright-action": "pyright {extra-args}",
    },
    is_test=runner_in,
    checkers=CHECKERS,
)

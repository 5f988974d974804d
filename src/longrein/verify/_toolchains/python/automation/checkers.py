"""ruff, flake8, black, mypy and pyright."""

import re
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.disk.state import folder_key, prepare
from longrein._core.text import decode
from longrein.verify._gates.kept_tools import best_of, version_of
from longrein.verify._model.checkers import (
    PLACE,
    Checker,
    CheckerProgram,
    GatePlan,
    always,
    called,
    having,
    lacking,
    matching,
    read_diff,
)
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep
from longrein.verify._project import layout
from longrein.verify._toolchains.python import interpreters
from longrein.verify._toolchains.python.facts import PYTHON

_SOURCES = (".py", ".pyi")
_REQUIREMENT = r"[A-Za-z0-9][\w.,<>=!~*\[\] -]*"
_MYPY_REPORTS = (
    "html",
    "txt",
    "xml",
    "cobertura-xml",
    "any-exprs",
    "linecount",
    "linecoverage",
    "lineprecision",
)
_RUFF_COMMANDS = ("format", "rule", "config", "linter", "clean", "server", "analyze", "version", "help")


def _finder(
    name: str, flags: Callable[[str, GatePlan, Workspace], Sequence[str]] = lambda python, plan, workspace: ()
) -> Callable[[GatePlan, Workspace], Awaitable[CheckerProgram]]:
    async def find(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
        environment = interpreters.used_in(plan.step.folder, workspace)
        own, hook = environment.python.with_name(name), plan.step.hook
        has_own = own.is_file() and (own.parents[1] / "pyvenv.cfg").exists()
        version = version_of(name, plan, workspace) or (None if has_own else _locked(name, plan, workspace))
        packages = [each for each in (hook.packages if hook else ()) if re.fullmatch(_REQUIREMENT, each)]

        def installs(folder: Path) -> list[list[str]]:
            pip = [str(folder / "bin/python"), "-I", "-m", "pip", "install", "--no-input", "--retries=1"]
            wanted = f"{name}=={version}" if version else name
            return [[str(environment.python), "-I", "-m", "venv", str(folder)], [*pip, wanted, *packages]]

        program = await best_of(
            name,
            own=own if has_own else None,
            version=version,
            installs=installs,
            must_be_kept=bool(packages),
            workspace=workspace,
        )
        env = {**environment.variables(workspace.env), "PYTHONDONTWRITEBYTECODE": "1"}
        env["PATH"] += f":{workspace.env.get('PATH', '')}"
        return replace(program, env=env, flags=flags(str(environment.python), plan, workspace))

    return find


def _locked(name: str, plan: GatePlan, workspace: Workspace) -> str | None:
    """The version in a lockfile, or one that a manifest spells out."""
    names, around = (*PYTHON.lockfiles, *PYTHON.manifests), set(layout.upwards(plan.step.folder))
    near = (
        p
        for p in workspace.files
        if layout.folder_of(p).removesuffix("requirements").rstrip("/") in {*around, ""}
    )
    paths = [path for path in near if layout.named(path, names) or path.endswith(".txt")]
    pin = rf'(?m)(?:^|["\'\s]){name}(?:\[\w+\])? *== *(\d[\w.]*)|^name = "{name}"\nversion = "(\d[\w.]*)"'
    files = (workspace.root / path for path in paths)
    pins = (re.search(pin, decode(file.read_bytes())) for file in files if file.is_file())
    return next((found[1] or found[2] for found in pins if found), None)


def _for_mypy(python: str, plan: GatePlan, workspace: Workspace) -> list[str]:
    """With a cache outside the tree, for each command and each side of the change."""
    is_alone = plan.step.hook and plan.step.hook.is_isolated
    own = zlib.crc32(repr((plan.step.folder, plan.arguments, is_alone, workspace.is_copy)).encode())
    cache = prepare(workspace.state) / "environments" / f"mypy-{folder_key(workspace.project)}" / str(own)
    return [f"--cache-dir={cache}", *[f"--python-executable={python}"] * (not is_alone)]


def _calls_ruff_check(step: RoutineStep) -> Sequence[str] | None:
    if step.program != "ruff" or not step.words[1:] or step.words[1] in _RUFF_COMMANDS:
        return None
    return step.words[2:] if step.words[1] == "check" else step.words[1:]


_OF_RUFF = ("ruff.toml", ".ruff.toml", "pyproject.toml")
_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
CHECKERS = (
    Checker(
        name="ruff",
        calls=_calls_ruff_check,
        subcommand=("check",),
        endings=_SOURCES,
        find=_finder("ruff"),
        adds=always("--no-fix", "--no-fix-only", "--no-cache", "--output-format=concise"),
        drops=(
            "--fix",
            "--no-fix",
            "--diff",
            "--no-cache",
            "-n",
            "--statistics",
            "--exit-non-zero-on-fix",
            "--show-fixes",
        ),
        drops_valued=("--output-format", "--format", "--output-file", "-o", "--cache-dir"),
        rewrites=lambda given: having("--fix")(given) and lacking("--exit-non-zero-on-fix", "--diff")(given),
        never_fails_with=("--exit-zero", "-e", "--fix-only", "--add-noqa", "--show-files", "--show-settings"),
        read=matching(rf"{PLACE}: (?P<message>.*)"),
        settings=_OF_RUFF,
    ),
    Checker(
        name="ruff format",
        calls=called("ruff", "format"),
        subcommand=("format",),
        endings=_SOURCES,
        find=_finder("ruff"),
        adds=always("--diff", "--no-cache"),
        drops=(
            "--check",
            "--diff",
            "--no-cache",
            "-n",
            "--exit-non-zero-on-format",
            "--exit-non-zero-on-fix",
        ),
        drops_valued=("--output-format", "--cache-dir"),
        rewrites=lacking("--check", "--diff", "--exit-non-zero-on-format"),
        read=read_diff,
        style=_OF_RUFF,
    ),
    Checker(
        name="black",
        calls=called("black"),
        endings=_SOURCES,
        find=_finder("black"),
        adds=always("--check", "--diff", "--no-color"),
        drops=("--check", "--diff", "--color"),
        rewrites=lacking("--check"),
        style=("pyproject.toml",),
        read=read_diff,
    ),
    Checker(
        name="flake8",
        calls=called("flake8"),
        endings=(".py",),
        find=_finder("flake8"),
        adds=always("--format=default"),
        drops=("--tee", "-q", "--quiet", "--statistics", "--show-source"),
        drops_valued=("--format", "--output-file"),
        never_fails_with=("--exit-zero",),
        read=matching(rf"{PLACE}: (?P<message>[A-Z]+\d+ .*)"),
        settings=(".flake8", *_SETTINGS),
    ),
    Checker(
        name="mypy",
        calls=called("mypy"),
        endings=_SOURCES,
        find=_finder("mypy", _for_mypy),
        adds=always("--no-pretty", "--no-color-output"),
        drops=("--pretty", "--install-types", "--non-interactive", "--color-output"),
        drops_valued=(
            "--junit-xml",
            "--cache-dir",
            "--output",
            "-O",
            *(f"--{k}-report" for k in _MYPY_REPORTS),
        ),
        read=matching(rf"{PLACE}: error: (?P<message>.*)"),
        settings=("mypy.ini", ".mypy.ini", *_SETTINGS),
        variables=("MYPYPATH",),
    ),
    Checker(
        name="pyright",
        calls=called("pyright"),
        endings=_SOURCES,
        find=_finder("pyright", lambda python, plan, workspace: ["--pythonpath", python]),
        drops=("--outputjson",),
        drops_valued=("--pythonpath", "--venvpath", "-v"),
        never_fails_with=("--createstub", "--verifytypes"),
        read=matching(r" +(?P<path>\S.*?):(?P<line>\d{1,9}):\d+ - error: (?P<message>.*)"),
        settings=("pyrightconfig.json", "pyproject.toml"),
    ),
)

"""Keeping an experiment to the tests: no linter, no coverage, and only the files that were chosen."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript.facts import JAVASCRIPT
from longrein.verify._toolchains.javascript.scripts import Runner
from longrein.verify._toolchains.reports.report_files import new_report

_LINTERS = (*JAVASCRIPT.linters, "attw", "publint", "knip", "dprint", "ts-standard", "semistandard")
_TYPE_CHECKERS = ("tsc", "tsd")  # An old test may be about types.
_UNLESS_IT_EMITS = 'case " $* " in *" --noEmit "*) exit 0 ;; esac\nexec {real} "$@"'
# Its options may take values, so the command starts at the first word that is a program.
_WITHOUT_MEASURING = """\
for word; do
  case $word in -*) ;; *) [ ! -d "$word" ] && command -v "$word" >/dev/null && exec "$@" ;; esac
  shift
done"""
STAND_INS = {
    **dict.fromkeys((*_LINTERS, "tsd"), "exit 0"),
    **dict.fromkeys(("c8", "nyc"), _WITHOUT_MEASURING),
}


def disarm(folders: Iterable[str], workspace: Workspace) -> None:
    """A linter would refuse a probe, and a threshold of coverage any choice of tests."""
    for folder in folders:
        programs = workspace.root / folder / "node_modules/.bin"
        if not programs.resolve().is_relative_to(workspace.root.resolve()):
            continue
        for name in (*_LINTERS, "c8", "nyc", *(_TYPE_CHECKERS if workspace.trial else ())):
            if (program := programs / name).is_symlink():
                _replace(program)


def _replace(program: Path) -> None:
    real = shlex.quote(str(program.readlink()))
    script = STAND_INS.get(program.name) or _UNLESS_IT_EMITS.format(real=real)
    program.unlink()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o700)


def flags(runner: Runner, words: Sequence[str], package: str, module: str, workspace: Workspace) -> list[str]:
    """No runner takes a flag twice. A test that fails may leave a server open, and so its runner waiting."""
    trial = workspace.trial
    stops_early = bool(trial and trial.stops_early)
    given = {word.partition("=")[0].partition(".")[0] for word in words}
    wanted = []
    if runner == "jest":
        cache = trial and trial.kept.setdefault("jest", new_report(workspace, "cache"))
        wanted = ["--coverage=false", "--forceExit", *[f"--cacheDirectory={cache}"] * bool(cache)]
    elif runner == "vitest":
        wanted = ["--coverage.enabled=false", *["--bail=1"] * stops_early]
    elif runner == "mocha":
        wanted = ["--exit", *["--bail"] * (stops_early and "-b" not in given)]
    wanted = [flag for flag in wanted if flag.partition("=")[0].partition(".")[0] not in given]
    return [*wanted, *(chosen_files(package, module, workspace) if runner in ("jest", "vitest") else ())]


def chosen_files(package: str, module: str, workspace: Workspace) -> list[str]:
    """From the package's folder. Empty if all have to run."""
    paths = {test.file or "" for test in workspace.only if test.module == module}
    paths = paths or {path for path in workspace.only_tests if layout.contains(package, path)}
    files = {layout.relative(path, package) if layout.contains(package, path) else "" for path in paths}
    return sorted(files) if all(re.fullmatch(r"\w[\w./-]*", file) for file in files) else []


def trimmed(script: str, runner: Runner, files: Sequence[str]) -> str:
    """The script without its runner's own coverage. Node takes its files from the script alone."""
    script = re.sub(r" --(?:experimental-test-|test-)?coverage(?:[.-][\w.-]+)?(?:=\S+)?(?=\s|$)", "", script)
    found = re.fullmatch(
        r"(.*\s--test(?:\s+--[\w-]+(?:=\S+)?)*)((?:\s+[^\s&|;<>#-][^\s&|;<>]*)*)(\s*&&.*)?", script
    )
    if (
        runner != "node"
        or not (files and found)
        or re.search(r"--(?:import|require|loader|test-\w+)$", found[1])
    ):
        return script
    return f"{found[1]} {shlex.join(files)}{found[3] or ''}"

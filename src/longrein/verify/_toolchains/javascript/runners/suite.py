"""Running a package's test script so that its runner writes a report."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from longrein._core.values import Reason
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._model.readings import Case, FileCoverage, Footprint, Results
from longrein.verify._model.results import TestCounts
from longrein.verify._project import layout
from longrein.verify._project import shell as _shell
from longrein.verify._toolchains.javascript import scripts
from longrein.verify._toolchains.javascript.packages import NodePackage
from longrein.verify._toolchains.javascript.proof import shortcuts
from longrein.verify._toolchains.javascript.runners import (
    coverage,
    filters,
    printed,
    reporters,
    results,
    shells,
)
from longrein.verify._toolchains.reports.report_files import new_report

_NOT_FOUND = 127
_FOCUSED_TEST = (
    rb"(?m)^(?![ \t]*(?://|\*)).*?(?<![\w.\"'`])(?:describe|context|suite|it|specify|test)\.only\s*\("
)


@dataclass(frozen=True, kw_only=True)
class ScriptRun:
    """What one package's script is given, and how to read what it leaves."""

    module: Module
    script: str
    flags: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    report: Callable[[], Results | None] | None = None
    log: Path | None = None
    printed: Callable[[], Results | None] | None = None
    """Reads the tests that an unknown runner names in that log."""
    live: Path | None = None
    spots: Callable[[str], Case | None] | None = None
    may_share: bool = False
    """It is sure to leave a report, also where one npm start serves many packages."""
    known_runner: bool = True
    coverage: Callable[[], Iterable[FileCoverage]] = tuple
    footprints: Callable[[], Iterable[Footprint]] | None = None
    doubt: Callable[[Results], str | None] = lambda found: None

    def read(self, output: str) -> Results | None:
        """Its report, or else the totals that it printed."""
        found = (
            (self.report and self.report())
            or (self.printed and self.printed())
            or results.read_summary(output)
        )
        message = found and not found.doubt and self.doubt(found)
        return replace(found, doubt=Reason(code="no-tests", message=message)) if found and message else found


def plan_tests(module: Module, package: NodePackage, workspace: Workspace) -> ScriptRun:
    running = [(runner, words) for words in package.test_commands if (runner := scripts.runner_of(words))]
    report = new_report(workspace, "report")
    covered = report.with_name("coverage")
    folder, plan = workspace.root / package.path, reporters.Reporting()
    flags: list[str] = []
    shell: dict[str, str] = {}
    # In a trial, a file's tests cost less than its start.
    chosen = workspace.chosen_in(module) if not workspace.trial or _runs_mocha(package) else []
    holder = _script_with(running[0][1], package) if len(running) == 1 else None
    if running and all(runner == "node" for runner, _ in running):
        plan = reporters.by_options([words for _, words in running], report, workspace)
        wanted = script = package.scripts[holder].strip() if holder else ""
        if workspace.is_hurried or (workspace.wants_only_tests and not chosen):
            wanted = shortcuts.trimmed(
                script, "node", shortcuts.chosen_files(package.path, module.id, workspace)
            )
        wanted = filters.after_test_flag(wanted, filters.flags("node", running[0][1], chosen, package.path))
        shell = shells.replacing(script, wanted, (), workspace) if wanted != script else {}
    elif holder:
        runner, script = running[0][0], package.scripts[holder].strip()
        words = running[0][1]
        if _shell.commands(script)[-1] == words:  # What a caller appends reaches only the last command.
            words = [*words, *scripts.passed_on(package.scripts, package.test_script, holder)]
        plan = reporters.by_flags(runner, words, folder, report, workspace)
        flags = [*plan.flags, *(coverage.flags(runner, words, folder, covered) if workspace.coverage else ())]
        flags += filters.flags(runner, words, chosen, package.path)
        wanted = script
        if workspace.wants_only_tests:
            wanted = shortcuts.trimmed(script, runner, ())
            kept = words if wanted == script else next(filter(scripts.runner_of, _shell.commands(wanted)))
            flags += shortcuts.flags(runner, kept, package.path, module.id, workspace)
        flagged = scripts.with_flags(wanted, flags)
        if flags and flagged != f"{script} {shlex.join(flags)}":
            flags, shell = [], shells.replacing(script, flagged or script, (), workspace)
        elif flags and holder != package.test_script:
            flags, shell = [], shells.replacing(script, script, flags, workspace)
    if workspace.is_hurried and not workspace.is_copy:
        shell = shells.with_stand_ins(shortcuts.STAND_INS, shell, workspace)
    env = {**plan.env, **shell}
    if workspace.is_hurried and (files := shortcuts.chosen_files(package.path, module.id, workspace)):
        env["LONGREIN_MOCHA_FILES"] = "\n".join(str(folder / file) for file in files)
    runs_on_v8 = all(runner in ("node", "mocha") for runner, _ in running)
    # The project's own measuring would be displaced, or displace ours.
    measures = any(re.search("c8|nyc|coverage", word) for words in package.test_commands for word in words)
    is_traced = runs_on_v8 and not measures and any(path.endswith("js") for path in workspace.traced)
    if is_traced or (workspace.coverage and runs_on_v8):
        env["NODE_V8_COVERAGE"] = str(covered)
    return ScriptRun(
        module=module,
        script=package.test_script,
        flags=flags,
        env=env,
        report=plan.read,
        may_share=bool(plan.read) and not (plan.own_file or shell),
        known_runner=bool(running),
        log=report.with_name("output"),
        live=report if running and running[0][0] in ("node", "mocha") else None,
        spots=partial(results.failure_in, folder=package.path, workspace=workspace),
        printed=partial(printed.read_results, report.with_name("output"), workspace) if not running else None,
        coverage=lambda: coverage.read(covered, workspace),
        footprints=partial(coverage.footprints, covered, workspace) if is_traced else None,
    )


def _runs_mocha(package: NodePackage) -> bool:
    return "mocha" in map(scripts.runner_of, package.test_commands)


def with_doubts(
    run: ScriptRun, package: NodePackage, test_files: Sequence[str], workspace: Workspace
) -> ScriptRun:
    """For what a runner leaves out without saying so. `test_files` are the package's own."""
    words = {word.partition("=")[0] for command in package.test_commands for word in command}
    uses_mocha = _runs_mocha(package)
    sources = (path for path in test_files if uses_mocha and not layout.is_fixture(path))
    focused = next((path for path in sources if workspace.file_has(path, _FOCUSED_TEST)), None)
    name = run.module.name

    def doubt(found: Results) -> str | None:
        if focused:
            return f"{focused} marks a test with .only, so mocha runs no other."
        if found.counts.failed and ("--bail" in words or (uses_mocha and "-b" in words)):
            return f"The tests of {name} stop at the first failure."
        if test_files and found.counts == TestCounts() and "--passWithNoTests" not in words:
            return f"{name} has test files, and its {run.script} script ran none of them."
        return None

    return replace(run, doubt=doubt)


def excuse(exit_code: int, output: str) -> Reason | None:
    if exit_code == _NOT_FOUND and (missing := re.search(r"(\S+): (?:command )?not found", output)):
        return Reason(code="missing-tool", message=f"A script needs {missing[1]}, which is not installed.")
    if re.search(r"^(?:[Ee]rror: )?No test(?:s| files) found", output, re.MULTILINE):
        return Reason(code="no-tests", message="The test script found no test.")
    return None


def _script_with(words: list[str], package: NodePackage) -> str | None:
    called: set[str] = set()
    list(scripts.expanded(package.scripts, package.test_script, called))
    return next((name for name in sorted(called) if words in _shell.commands(package.scripts[name])), None)

"""One npm start for the same script of many members: starting npm costs more than a small suite does.

npm runs every script through a shell of our making. That gives each member its own flags and variables,
and brackets its output with lines that tell whose it is and how it ended.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from longrein._core.text import listing, printable
from longrein._core.values import Reason
from longrein.verify._model.contract import Check, Workspace
from longrein.verify._model.readings import Case, Results
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript.installs import managers
from longrein.verify._toolchains.javascript.runners import shells
from longrein.verify._toolchains.javascript.runners.suite import ScriptRun, excuse
from longrein.verify._toolchains.reports.report_files import OutputEnds, case, new_report

_LINE_LIMIT = 4096
_KILLED = 137
_SHELL = """\
#!/bin/sh
export npm_config_script_shell={shell}
cd -P . || exit
case $PWD in
{members}
*) exit 0 ;;  # npm also selects the members inside a chosen one.
esac
[ "$npm_lifecycle_event" = {script} ] || flags=
echo "{mark} $member start"
{shell} -c "$2$flags"
code=$?
echo "{mark} $member $npm_lifecycle_event $code"
exit $code
"""


class Batch:
    def __init__(
        self, script: Literal["build", "test"], runs: Sequence[ScriptRun], workspace: Workspace
    ) -> None:
        self._script = script
        self._runs = runs
        self._workspace = workspace
        self._log = new_report(workspace, "output")
        self._mark = f"longrein-{os.urandom(4).hex()}"

    def check(self) -> Check:
        modules = [run.module for run in self._runs]
        shell = shells.write(self._shell(), self._workspace)
        start = managers.NPM.run(self._script)
        chosen = [f"--workspace=./{layout.relative(m.path, m.build_root)}" for m in modules]
        traced = [run.footprints for run in self._runs if run.footprints]
        return Check(
            kind=self._script,
            label=f"{' '.join(start)} in {listing([module.name for module in modules])}",
            argv=[*start, "--if-present", *chosen],
            modules=modules,
            env={**managers.script_environment(self._workspace), "npm_config_script_shell": str(shell)},
            log=self._log,
            read=lambda output: self._read(),
            coverage=lambda: (file for run in self._runs for file in run.coverage()),
            footprints=(lambda: (found for read in traced for found in read())) if traced else None,
            excuse=excuse,
        )

    def _shell(self) -> str:
        members = []
        for number, run in enumerate(self._runs):
            folder = shlex.quote(str((self._workspace.root / run.module.path).resolve()))
            flags = shlex.quote(f" {shlex.join(run.flags)}" if run.flags else "")
            exports = "".join(f"; export {name}={shlex.quote(value)}" for name, value in run.env.items())
            members.append(f"{folder}) member={number} flags={flags}{exports} ;;")
        shell = shlex.quote(managers.shell(self._workspace))
        return _SHELL.format(shell=shell, members="\n".join(members), script=self._script, mark=self._mark)

    def _read(self) -> Results:
        outputs: dict[int, OutputEnds] = defaultdict(OutputEnds)
        codes: dict[int, int] = {}
        bracket, current = re.compile(rf"(.*){self._mark} (\d+) (?:start|(\w+) (\d+))$"), -1
        for line in self._lines():
            if not (found := bracket.match(line) if self._mark in line else None):
                outputs[current].append(line)
                continue
            outputs[current].append(found[1])
            current = -1 if found[3] else int(found[2])
            if found[3] and (found[3] == self._script or int(found[4])):
                codes[int(found[2])] = int(found[4])
        cases: list[Case] = []
        doubt = None
        for number, run in enumerate(self._runs):
            own, own_doubt = self._outcome(run, codes.get(number), printable("".join(outputs[number])))
            cases += (replace(found, module=run.module.id) for found in own)
            doubt = doubt or own_doubt
        return Results.of(cases, doubt)

    def _outcome(self, run: ScriptRun, code: int | None, output: str) -> tuple[Sequence[Case], Reason | None]:
        results = run.read("")  # Totals do not say whose they are.
        cases = results.cases if results else ()
        if code and not (results and results.counts.failed) and code != _KILLED and not excuse(code, output):
            message = output.strip() or f"The {self._script} script exited with code {code}."
            return [
                *cases,
                case(self._workspace, name=None, file=None, outcome="failed", message=message),
            ], None
        if code is None or results is None:
            message = f"The {self._script} script of {run.module.name} reported no test."
            return cases, Reason(code="no-tests", message=message)
        if code and not results.counts.failed:
            return cases, Reason(code="killed", message=f"The tests of {run.module.name} did not finish.")
        return cases, results.doubt

    def _lines(self) -> Iterator[str]:
        with self._log.open(errors="replace") as stream:
            while line := stream.readline(_LINE_LIMIT):
                yield line

"""Reading the text of `cargo test`, which is all that stable Rust offers."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._project import layout
from longrein.verify._toolchains.cargo.artifacts import CargoTarget
from longrein.verify._toolchains.reports import report_files

_HEADER = re.compile(r" {5}Running .*[/\\]([^/\\]+)\)$| {3}Doc-tests (\S+)$")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)")
_SUMMARY = re.compile(r"test result: \w+\. \d+ passed; (\d{1,9}) failed;")
_DOCTEST = re.compile(r"(.+?) - .*\(line \d+\)")


@dataclass
class CargoSuite:
    """The output of one test program."""

    key: str
    tests: dict[str, Outcome | None] = field(default_factory=dict)
    messages: dict[str, report_files.OutputEnds] = field(
        default_factory=lambda: defaultdict(report_files.OutputEnds)
    )
    output: report_files.OutputEnds = field(default_factory=report_files.OutputEnds)
    unfinished: int = 0
    failed: bool = False
    _in_failures: bool = False
    _quoting: str | None = None

    def feed(self, line: str) -> None:
        self.output.append(line)
        if summary := _SUMMARY.match(line):
            self.failed |= int(summary[1]) > 0
            self.unfinished = max(0, self.unfinished - 1)
            self._in_failures, self._quoting = False, None
            self.tests = {name: outcome or "passed" for name, outcome in self.tests.items()}
        elif line.startswith(("error: test failed, to rerun", "error: doctest failed, to rerun")):
            self.failed = True
        elif line == "failures:":
            self._in_failures, self._quoting = True, None
        elif self._in_failures:
            self._feed_failures(line)
        elif re.fullmatch(r"running \d+ tests?", line):
            self.unfinished += 1
        elif (test := _TEST.search(line)) and self.tests.get(test[1]) != "failed":
            # What a child process prints may land before the outcome. The summary then settles it.
            known: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
            self.tests[test[1]] = known.get(test[2].partition(",")[0])

    def _feed_failures(self, line: str) -> None:
        if heading := re.fullmatch(r"---- (.+) stdout ----", line):
            self._quoting = heading[1]
        elif self._quoting:
            self.messages[self._quoting].append(line)
        elif line.startswith("    "):
            self.tests[line.strip()] = "failed"


def parse(lines: Iterable[str], keys: Collection[str]) -> list[CargoSuite]:
    """Only a header with one of `keys` starts a suite, since a test may run cargo itself."""
    suites: list[CargoSuite] = []
    for line in (line.rstrip("\r\n") for line in lines):
        if (header := _HEADER.search(line)) and (key := header[1] or header[2]) in keys:
            suites.append(CargoSuite(key))
        elif suites:
            suites[-1].feed(line)
    return suites


def read_results(log: Path, targets: Mapping[str, CargoTarget], root: str, workspace: Workspace) -> Results:
    with log.open(encoding="utf-8", errors="replace") as stream:
        suites = parse(stream, targets)
    cases = [case for suite in suites for case in _cases(suite, targets[suite.key], root, workspace)]
    doubt = None
    if cut := [targets[suite.key].file for suite in suites if suite.unfinished]:
        message = f"The tests of {listing(cut)} ended without a summary. Does the code exit the process?"
        doubt = Reason(code="no-tests", message=message)
    return Results.of(cases, doubt)


def spotter(targets: Mapping[str, CargoTarget]) -> Callable[[str], Case | None]:
    running: list[CargoTarget | None] = [None]

    def spots(line: str) -> Case | None:
        if header := _HEADER.search(line):
            running[0] = targets.get(header[1])
        elif (target := running[0]) and (test := _TEST.search(line)) and test[2] == "FAILED":
            return Case(name=test[1], file=target.file, outcome="failed", module=target.module)
        return None

    return spots


def _cases(suite: CargoSuite, target: CargoTarget, root: str, workspace: Workspace) -> Iterator[Case]:
    def case(name: str | None, file: str, outcome: Outcome, lines: Iterable[str]) -> Case:
        message = "\n".join(lines).strip()
        return report_files.case(
            workspace, name=name, file=file, outcome=outcome, message=message, module=target.module
        )

    for name, outcome in suite.tests.items():
        if outcome:
            doctest = _DOCTEST.fullmatch(name)
            file = layout.join(root, doctest[1]) if doctest else target.file
            # Without its line, which any edit above it would change.
            steady = re.sub(r"(?: -)? \(line \d+\)$", "", name)
            yield case(steady, file, outcome, suite.messages.get(name, ()))
    if suite.failed and "failed" not in suite.tests.values():
        yield case(None, target.file, "failed", suite.output)

"""Reading the events of `go test -json`."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.tables import table
from longrein._core.text import listing
from longrein._core.values import Reason
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._project import layout
from longrein.verify._toolchains.go.packages import DOWNLOAD_FAILED
from longrein.verify._toolchains.reports import report_files

TEST_FUNCTION = re.compile(r"(?m)^func\s+(?:\([^)\n]*\)\s*)?((?:Test|Example|Fuzz)\w*)\s*\(")
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


@dataclass
class _GoItem:
    """A test, or a package as a whole."""

    outcome: Outcome | None = None
    output: report_files.OutputEnds = field(default_factory=report_files.OutputEnds)
    build_errors: str = ""
    ended: bool = False
    """Of a package: its test program printed its last word, which a panic or an exit prevents."""


@dataclass
class Events:
    packages: dict[str, dict[str, _GoItem]] = field(default_factory=lambda: defaultdict(dict))
    """Each package's tests by name. The package itself is under the empty name."""
    damaged: bool = False


def parse(lines: Iterable[str]) -> Events:
    events, builds = Events(), defaultdict[str, report_files.OutputEnds](report_files.OutputEnds)
    for line in lines:
        try:
            event = {key: value for key, value in table(json.loads(line)).items() if isinstance(value, str)}
        except (ValueError, RecursionError):
            events.damaged |= line.startswith("{")
            builds[""].append(line)  # Before 1.24, the compiler's errors are plain text.
            continue
        action, output = event.get("Action", ""), event.get("Output", "")
        if action == "build-output":
            builds[event.get("ImportPath", "")].append(output)
        elif "Package" in event:
            item = events.packages[event["Package"]].setdefault(event.get("Test", ""), _GoItem())
            if output and not output.startswith("=== "):
                item.output.append(output)
            item.ended |= output.endswith(("PASS\n", "FAIL\n"))
            if action in _OUTCOMES and item.outcome != "failed":
                item.outcome = _OUTCOMES[action]
            if "FailedBuild" in event or output.endswith(("[build failed]\n", "[setup failed]\n")):
                item.build_errors = "".join(builds[event.get("FailedBuild", "")])
    return events


def read_results(log: Path, modules: Sequence[Module], workspace: Workspace) -> Results | None:
    if not log.is_file():
        return None
    with log.open(encoding="utf-8", errors="replace") as stream:
        events = parse(stream)
    cases, silent = list[Case](), []
    for module in modules:
        tests = events.packages[module.name]
        package = tests.pop("", _GoItem())
        if DOWNLOAD_FAILED.search(package.build_errors):
            continue  # No failure of the change. The exit code remains, and is excused.
        cases += _cases(module, package, tests, workspace)
        if package.outcome != "failed" and not _is_complete(package, tests):
            silent.append(module.name)
    doubt = None
    if silent or events.damaged:
        message = f"The tests of {listing(silent or [m.name for m in modules])} ended without a full report."
        doubt = Reason(code="no-tests", message=f"{message} Does TestMain or an init function exit early?")
    return Results.of(cases, doubt)


def failure_in(line: str, modules: Sequence[Module], workspace: Workspace) -> Case | None:
    event = report_files.record_in(line) if '"Action":"fail"' in line else {}
    module, name = next((m for m in modules if m.name == event.get("Package")), None), event.get("Test")
    if not (module and isinstance(name, str)):
        return None
    file = _test_files(module.path, workspace).get(name.partition("/")[0])
    return Case(name=name, file=file, outcome="failed", module=module.id)


def _is_complete(package: _GoItem, tests: dict[str, _GoItem]) -> bool:
    if package.outcome is None or any(test.outcome is None for test in tests.values()):
        return False
    # With coverage, a package that has no test files passes, and says only how much of it ran.
    said = "".join(package.output)
    return package.ended if tests else "no tests to run" in said or not re.search(r"(?m)^ok\s", said)


def _cases(
    module: Module, package: _GoItem, tests: dict[str, _GoItem], workspace: Workspace
) -> Iterator[Case]:
    fatal = "-failfast" in workspace.env.get("GOFLAGS", "") or not package.ended

    def case(name: str | None, file: str | None, outcome: Outcome, message: str) -> Case:
        return report_files.case(
            workspace, name=name, file=file, outcome=outcome, message=message, module=module.id, fatal=fatal
        )

    files, explained = _test_files(module.path, workspace) if tests else {}, False
    for name, test in tests.items():
        # A test that is still running when its package fails has crashed or exited.
        if outcome := test.outcome or ("failed" if package.outcome == "failed" else None):
            explained |= outcome == "failed"
            message = "".join(test.output) if outcome == "failed" else ""
            # A subtest's panic is printed after its function has failed.
            parent = tests.get(name.partition("/")[0], test)
            if (
                message
                and parent is not test
                and (panic := re.search(r"(?ms)^panic: .*", "".join(parent.output)))
            ):
                message += panic[0]
            yield case(name, files.get(name.partition("/")[0]), outcome, message)
    if package.outcome == "failed" and not explained:
        named = re.findall(r"(?m)^(\S+\.go):\d+", package.build_errors)
        broken = sorted({layout.join(module.build_root, path) for path in named})
        message = package.build_errors or "".join(package.output)
        if broken and all(path.endswith("_test.go") for path in broken):
            # The name by which the engine knows a test file that does not load.
            yield from (case(path, path, "failed", message) for path in broken)
        else:
            yield case(None, broken[0] if broken else None, "failed", message)


def _test_files(folder: str, workspace: Workspace) -> dict[str, str]:
    files: dict[str, str] = {}
    for file in sorted((workspace.root / folder).glob("*_test.go")):
        with contextlib.suppress(OSError):
            names = TEST_FUNCTION.findall(file.read_text(errors="replace"))
            files |= dict.fromkeys(names, layout.join(folder, file.name))
    return files

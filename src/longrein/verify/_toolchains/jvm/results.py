"""One build's results: the JUnit reports of its modules, and the steps that failed without one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._model.readings import Case, Results
from longrein.verify._toolchains.jvm import sources
from longrein.verify._toolchains.reports.junit import read_junit
from longrein.verify._toolchains.reports.report_files import case

_TEST_CLASS = r"(?!Abstract)\w+(?:Tests?|Spec)"
_TESTS_FAILED = r"There (?:are test failures|were failing tests)"


@dataclass(frozen=True, kw_only=True)
class Reports:
    """Where a module's results are, once its tests have run."""

    module: str
    folders: Sequence[Path]
    test_folders: Sequence[str]


def read_results(
    reports: Sequence[Reports], broken: Mapping[str, str], expected: Sequence[Module], workspace: Workspace
) -> Results:
    """`broken` has the tool's complaint for each module that failed. `expected` were to run their tests."""
    cases: list[Case] = []
    doubt, silent = None, set()
    for report in reports:
        files = sorted(file for folder in report.folders for file in folder.rglob("TEST-*.xml"))
        own = read_junit(files, workspace, module=report.module) or Results.of([])
        tests = sources.files_in(report.test_folders, workspace)
        classes = _classes(tests)
        cases += [replace(found, file=_file_of(found.name or "", classes)) for found in own.cases]
        doubt = doubt or own.doubt
        if any((folder / "ended-early").exists() for folder in report.folders):  # From report.gradle.
            message = f"The tests of {report.module} ended early. Does the code call System.exit?"
            doubt = Reason(code="no-tests", message=message)
        if not own.cases and any(re.fullmatch(_TEST_CLASS, Path(path).stem) for path in tests.values()):
            silent.add(report.module)
    explained = {found.module for found in cases if found.outcome == "failed"}
    cases += [
        case(workspace, name=None, file=None, outcome="failed", message=said, module=module)
        for module, said in broken.items()
        if not (module in explained and re.search(_TESTS_FAILED, said) and "fork" not in said)
    ]
    if (names := [module.name for module in expected if module.id in silent]) and not broken:
        message = f"The build ran none of the tests of {listing(names)}. Are they skipped or filtered out?"
        doubt = doubt or Reason(code="no-tests", message=message)
    return Results.of(cases, doubt)


def file_of(test: str, test_folders: Sequence[str], workspace: Workspace) -> str | None:
    return _file_of(test, _classes(sources.files_in(test_folders, workspace)))


def _classes(tests: Mapping[str, str]) -> dict[str, str]:
    return {name.rpartition(".")[0].replace("/", "."): path for name, path in tests.items()}


def _file_of(test: str, classes: Mapping[str, str]) -> str | None:
    prefixes = (test[: end.start()] for end in re.finditer(r"[.$]|\Z", test))
    return next((classes[prefix] for prefix in prefixes if prefix in classes), None)

"""Reading XML reports. Entities are never expanded and nothing is fetched."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._core.values import Reason
from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._toolchains.reports.report_files import REPORT_LIMIT, case

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_SUITES = ("testsuite", "testsuites")
_PASSED = r"run$|pass|succe|ok$|complete|execut|flaky|\d"
_FAILED = r"fail|error|broken|crash|panic|abort|interrupt|timed?.?out"
_WHOLE_CLASS = (
    "initializationError",
    "classMethod",
    "executionError",
)  # As JUnit and Gradle name its failure.


def read_xml(file: Path) -> "Element | None":
    """None for a file that is missing, over 64 MB, broken, or that declares entities."""
    from defusedxml import ElementTree

    try:
        return None if file.stat().st_size > REPORT_LIMIT else ElementTree.parse(file).getroot()
    except (OSError, ElementTree.ParseError, ValueError, LookupError):
        return None


def read_junit(files: Iterable[Path], workspace: Workspace, *, module: str | None = None) -> Results | None:
    """Counts the `testcase` elements, not the totals, which count each rerun. None if there is no file."""
    cases: list[Case] = []
    found, doubt = False, None
    for file in files:
        found = True
        if (top := read_xml(file)) is None:
            doubt = Reason(code="no-tests", message=f"The report {file.name} is broken or over 64 MB.")
            continue
        for element in top.iter():
            element.tag = element.tag.rpartition("}")[2]
        cases += (_case(element, workspace, module) for element in top.iter("testcase"))
        cases += (
            case(workspace, name=None, file=None, outcome="failed", message=said, module=module)
            for said in _failures_outside_tests(top)
        )
    return Results.of(cases, doubt) if found else None


def _case(element: "Element", workspace: Workspace, module: str | None) -> Case:
    problems = _problems(element)
    group, name = element.get("classname", ""), element.get("name", "")
    return case(
        workspace,
        name=".".join(filter(None, (group, name))),
        file=element.get("file"),
        outcome="failed" if problems else _outcome(element),
        message=problems[0] if problems else "",
        module=module,
        fatal=name in ("", group, *_WHOLE_CLASS),
    )


def _outcome(element: "Element") -> Outcome:
    """CTest, GoogleTest, Ginkgo and others give it as an attribute. A word that we do not know is no pass."""
    said = [word for key in ("status", "result") if (word := element.get(key, "").strip().lower())]
    if any(re.match(_FAILED, word) for word in said):
        return "failed"
    skipped = element.find("skipped") is not None or element.get("ignored") == "true"
    return "passed" if not skipped and all(re.match(_PASSED, word) for word in said) else "skipped"


def _problems(element: "Element") -> list[str]:
    problems = [child for child in element if child.tag in ("failure", "error")]
    printed = element.findtext("system-out", "").strip()  # All that CTest has to say.
    said = [(problem.text or "").strip() for problem in problems]
    return [
        text or "\n".join(filter(None, (p.get("message"), printed)))
        for p, text in zip(problems, said, strict=True)
    ]


def _failures_outside_tests(top: "Element") -> Iterator[str]:
    """A suite that failed to load or to clean up has an error of its own, or only a total that says so."""
    for suite in (element for element in top.iter() if element.tag in _SUITES):
        name = suite.get("name") or "A suite"
        yield from (f"{name} failed: {said}" for said in _problems(suite))
        if _counts_failures(suite) and not any(map(_explains_a_total, islice(suite.iter(), 1, None))):
            yield f"{name} counts a failure, and names no test that failed."


def _counts_failures(suite: "Element") -> bool:
    return any(re.match(r"[1-9]", suite.get(key, "")) for key in ("failures", "errors"))


def _explains_a_total(element: "Element") -> bool:
    if element.tag == "testcase":
        return _outcome(element) == "failed"
    return element.tag.lower().endswith(("failure", "error")) or _counts_failures(element)

"""A verification as JUnit XML and as Markdown. What a test printed stays text in both, less its secrets."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from longrein._core.secrets.mask import masked
from longrein._core.text import listing, one_line, printable
from longrein.verify._model.results import Verification
from longrein.verify._views.phrases import describe_coverage, describe_failure, describe_module

_FAILURES_SHOWN = 20


def as_junit(verification: Verification) -> bytes:
    """A case for each failure, and one for each module's verdict. `unverified` is an error, never a pass."""
    verification = masked(verification)
    top = ElementTree.Element("testsuites", name="longrein verify")
    suites = {
        module.id: ElementTree.SubElement(top, "testsuite", name=_xml(module.id))
        for module in verification.modules
    }
    overall = ElementTree.SubElement(top, "testsuite", name="longrein")

    def add(suite: ElementTree.Element, name: str, tag: str | None, text: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=suite.attrib["name"], name=_xml(name))
        if tag:
            ElementTree.SubElement(case, tag, message=_xml(one_line(text))).text = _xml(text)

    for failure in verification.failures:
        add(suites.get(failure.module, overall), failure.test or failure.module, "failure", failure.message)
    for module in verification.modules:
        if module.verdict != "failed":
            counts = describe_module(module)
            add(
                suites[module.id],
                module.name,
                "system-out" if module.verdict == "passed" else "skipped",
                counts,
            )
    tags = {
        "unverified": "error",
        "skipped": "skipped",
        "failed": None if verification.failures else "failure",
    }
    if verification.verdict != "failed" or not verification.failures:
        add(
            overall,
            "verdict",
            tags.get(verification.verdict),
            "\n".join(r.message for r in verification.reasons),
        )
    for element in (top, *top):
        totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in totals.items()}
    ElementTree.indent(top)
    return bytes(ElementTree.tostring(top, encoding="utf-8", xml_declaration=True)) + b"\n"


def as_markdown(verification: Verification) -> str:
    return "\n\n".join(_sections(masked(verification))) + "\n"


def _sections(verification: Verification) -> Iterator[str]:
    yield f"### longrein verify: {verification.verdict}"
    if verification.modules:
        rows = ["| Module | Verdict | Tests | Chosen because |", "| --- | --- | --- | --- |"]
        for module in verification.modules:
            tests = describe_module(module)
            cells = (_code(module.name), module.verdict, tests, _code(module.because))
            rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        yield "\n".join(rows)
    for reason in verification.reasons:
        yield f"**{reason.code}**\n\n{as_block(reason.message)}"
    for failure in verification.failures[:_FAILURES_SHOWN]:
        yield f"**Failed:** {_code(describe_failure(failure))}\n\n{as_block(failure.message)}"
    if len(verification.failures) > _FAILURES_SHOWN:
        yield f"And {len(verification.failures) - _FAILURES_SHOWN} more failures."
    if verification.flaky:
        names = [_code(describe_failure(failure)) for failure in verification.flaky]
        yield f"**Flaky:** {listing(names, 20)}"
    if verification.edited_tests:
        yield f"**Edited tests:** {listing([*map(_code, verification.edited_tests)], 20)}"
    if verification.coverage:
        yield f"**Coverage**\n\n{as_block(chr(10).join(describe_coverage(verification.coverage)))}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    line = one_line(text, 300)
    return f"{_fence(line, 1)} {line} {_fence(line, 1)}"


def as_block(text: str) -> str:
    text = printable(text)
    return f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}"


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "", printable(text))

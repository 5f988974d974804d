"""A verification as JUnit XML and as Markdown. What a test printed stays text in both, less its secrets."""

import math
import re
from collections.abc import Iterator
from xml.etree import ElementTree

from longrein._core.secrets.mask import masked
from longrein._core.text import listing, one_line, printable
from longrein.verify._model.results import GATE, Verification
from longrein.verify._views.summary import FailureRow, Summary, first_lines, summarize

_MOST_ITEMS = 20
_LEFT_OUT = "Some of this report is left out for its size."
_VERDICT_TAGS = {"passed": None, "failed": "failure", "unverified": "error", "skipped": "skipped"}


def as_junit(verification: Verification) -> bytes:
    """A case for each failure, and one for each module's verdict. `unverified` is an error, never a pass."""
    summary = summarize(masked(verification))
    top = ElementTree.Element("testsuites", name="longrein verify")
    suites = {m.id: ElementTree.SubElement(top, "testsuite", name=_xml(m.id)) for m in summary.modules}
    overall = ElementTree.SubElement(top, "testsuite", name="longrein")

    def add(suite: ElementTree.Element, name: str, tag: str | None, text: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=suite.attrib["name"], name=_xml(name))
        if tag:
            ElementTree.SubElement(case, tag, message=_xml(one_line(text))).text = _xml(text)

    for failure in summary.failures:
        add(
            suites.get(failure.module, overall),
            failure.test or _subject_of(failure),
            "failure",
            failure.message,
        )
    for module in summary.modules:
        if module.verdict != "failed":
            tag = "system-out" if module.verdict == "passed" else "skipped"
            add(suites[module.id], module.name, tag, module.outcome)
    for gate in masked(verification.gates):
        if gate.verdict != "failed":
            add(overall, gate.name, "skipped" if gate.verdict == "not-run" else None, gate.because)
    if not summary.failures:
        add(overall, "verdict", _VERDICT_TAGS[summary.verdict], "\n".join(r.message for r in summary.reasons))
    for heading, lines in summary.remarks:  # Viewers show a skipped case's text, and count it as no pass.
        add(overall, f"{heading} ({summary.headline})", "skipped", "\n".join(lines))
    if verification.proof:
        overall.insert(0, properties := ElementTree.Element("properties"))
        ElementTree.SubElement(properties, "property", name="grade", value=verification.proof.grade)
    if summary.measures:
        ElementTree.SubElement(overall, "system-out").text = summary.line
    for element in (top, *top):
        totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in totals.items()}
    ElementTree.indent(top)
    return bytes(ElementTree.tostring(top, encoding="utf-8", xml_declaration=True)) + b"\n"


def _subject_of(failure: FailureRow) -> str:
    return failure.name if failure.module.startswith(f"{GATE}:") else failure.module


def as_markdown(verification: Verification, *, most_bytes: float = math.inf) -> str:
    """A section that does not fit is left out whole: a cut could open a fence, and let its text out."""
    sections = [*_sections(summarize(masked(verification)))]
    kept, room = sections[:1], most_bytes - len(f"{sections[0]}\n\n{_LEFT_OUT}\n".encode())
    for section in sections[1:]:
        if (size := len(section.encode()) + 2) <= room:
            kept.append(section)
            room -= size
    return "\n\n".join(kept + [_LEFT_OUT] * (len(kept) < len(sections))) + "\n"


def _sections(summary: Summary) -> Iterator[str]:
    yield f"### longrein verify: {summary.line}"
    if summary.proof:
        yield f"**Proof:** {summary.proof}"
    if summary.modules:
        rows = ["| Module | Verdict | Tests | Chosen because |", "| --- | --- | --- | --- |"]
        for module in summary.modules:
            cells = (_code(module.name), module.verdict, module.outcome, _code(module.because))
            rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        yield "\n".join(rows)
    if summary.gates:
        yield "**Gates**\n\n" + as_block("\n".join(summary.gates))
    for reason in summary.reasons:
        yield f"**{reason.code}**\n\n{as_block(reason.message)}"
    for failure in summary.failures[:_MOST_ITEMS]:
        yield f"**Failed:** {_code(failure.title)}\n\n{as_block(failure.message)}"
    if len(summary.failures) > _MOST_ITEMS:
        yield f"And {len(summary.failures) - _MOST_ITEMS} more failures."
    for heading, lines in summary.remarks:
        yield f"**{heading}**\n\n" + as_block("\n".join(first_lines(lines, _MOST_ITEMS)))
    if summary.flaky:
        yield f"**Flaky:** {listing([_code(failure.title) for failure in summary.flaky], _MOST_ITEMS)}"
    if summary.edited_tests:
        yield f"**Edited tests:** {listing([*map(_code, summary.edited_tests)], _MOST_ITEMS)}"
    if summary.coverage:
        yield "**Coverage**\n\n" + as_block("\n".join(summary.coverage))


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

"""What the tests made of each changed line."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field

from longrein._tasks.model.report import Review
from longrein._tasks.views.page.markup import Html, tag
from longrein.verify import CoveredFile, Finding, Verification

_MARKS = {
    "covered": ("✓", "ran in the tests"),
    "missed": ("✗", "did not run"),
    "unnoticed": ("!", "no test notices a fault here"),
}


@dataclass(kw_only=True)
class FileMarks:
    measured: CoveredFile | None = None
    findings: dict[int, list[Finding]] = field(default_factory=dict)
    """By their last line, below which they are shown."""

    def by_line(self) -> dict[int, str]:
        ran, missed = (self.measured.covered, self.measured.missed) if self.measured else ((), ())
        unnoticed = (n for n, found in self.findings.items() if any(f.code == "not-noticed" for f in found))
        marks = dict.fromkeys(ran, "covered") | dict.fromkeys(unnoticed, "unnoticed")
        return marks | dict.fromkeys(missed, "missed")


def marks_of(verification: Verification | None, review: Review | None) -> defaultdict[str, FileMarks]:
    files = defaultdict[str, FileMarks](FileMarks)
    if verification is None:
        return files
    for source in (verification.coverage, verification.proof):
        for file in source.files if source else ():
            if not (file.no_data and files[file.path].measured):
                files[file.path].measured = file
    for finding in verification.findings:
        if finding.path and finding.line:
            files[finding.path].findings.setdefault(finding.last_line or finding.line, []).append(finding)
    for remark in review.remarks if review else ():
        if review and remark.path and remark.line:
            advice = Finding(
                code="review", severity="note", message=f"{review.agent} advised: {remark.message}"
            )
            files[remark.path].findings.setdefault(remark.line, []).append(advice)
    return files


def legend(words: set[str]) -> Html | None:
    """The third mark is explained only where it is used."""
    shown = [word for word in _MARKS if word != "unnoticed" or word in words]
    parts = [(" · " * bool(n), mark(word), f" {_MARKS[word][1]}") for n, word in enumerate(shown)]
    return tag("p.note", parts) if words else None


@functools.cache
def mark(word: str) -> Html:
    return tag(f"b.mark.{word}", _MARKS[word][0], role="img", title=word, **{"aria-label": _MARKS[word][1]})

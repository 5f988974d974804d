"""A verification as the annotations of GitHub Actions, which are commands in a step's output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from longrein._core.secrets.mask import masked
from longrein._core.text import one_line, shorten
from longrein.verify._model.results import Finding, Verification
from longrein.verify._model.verdict import is_remark
from longrein.verify._views.summary import FailureRow, summarize

_MOST_OF_A_KIND = 10  # GitHub drops the rest without a word.
_LONGEST_MESSAGE = 3000
_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
# How tools spell a place: `FILE:3`, `FILE", line 3`, `FILE(3,` and `FILE:[3,`.
_PLACE = re.compile(r'(?<![^\s"(\[:])([^\s"(\[:]+)(?::\[?|", line |\((?=\d+,))([1-9]\d{0,8})')


@dataclass(frozen=True, kw_only=True)
class _Annotation:
    title: str
    message: str
    path: str | None = None
    line: int | None = None
    last_line: int | None = None


def as_annotations(verification: Verification) -> list[str]:
    """Whatever stands in the way of a pass is an error, a gap is a warning, and a note is a notice."""
    verification = masked(verification)
    summary = summarize(verification)
    remarks = sorted(filter(is_remark, verification.findings), key=lambda found: found.code == "survived")
    failures = sorted(summary.failures, key=lambda failure: bool(failure.preexisting))
    errors = [_of_finding(reason) for reason in summary.reasons if reason.severity != "note"]
    errors += (_of_failure(failure, verification.changed_files) for failure in failures)
    kinds = {
        "error": errors,
        "warning": [_of_finding(found) for found in remarks if found.severity == "gap"],
        "notice": [_of_finding(found) for found in remarks if found.severity == "note"],
    }
    return [_command(kind, each) for kind, found in kinds.items() for each in _within_the_limit(found)]


def _within_the_limit(found: Sequence[_Annotation]) -> Sequence[_Annotation]:
    if len(found) <= _MOST_OF_A_KIND:
        return found
    shown, rest = found[: _MOST_OF_A_KIND - 1], found[_MOST_OF_A_KIND - 1 :]
    lines = (": ".join(filter(None, (_describe_place(each), each.title))) for each in rest)
    return [*shown, _Annotation(title=f"And {len(rest):,} more", message="\n".join(lines))]


def _describe_place(annotation: _Annotation) -> str:
    return ":".join(map(str, filter(None, (annotation.path, annotation.line))))


def _of_finding(finding: Finding) -> _Annotation:
    return _Annotation(
        title=f"unverified: {finding.code}" if finding.severity == "doubt" else finding.code,
        message=": ".join(filter(None, (finding.test, finding.message))),
        path=finding.path,
        line=finding.line,
        last_line=finding.last_line,
    )


def _of_failure(failure: FailureRow, changed: Sequence[str]) -> _Annotation:
    path, line = failure.file, failure.line
    if not line:
        path, line = next(_places(failure.message, [path] if path else changed), (path, None))
    return _Annotation(title=failure.title, message=failure.message, path=path, line=line)


def _places(output: str, paths: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Runners report no line, but print one, with a path that is absolute or starts at their own folder."""
    for printed, line in _PLACE.findall(output):
        name = str(PurePosixPath(printed))
        same = [path for path in paths if f"/{name}".endswith(f"/{path}") or path.endswith(f"/{name}")]
        if name in same or len(same) == 1:
            yield name if name in same else same[0], int(line)


def _command(kind: str, annotation: _Annotation) -> str:
    place = {"file": annotation.path, "line": annotation.line, "endLine": annotation.last_line}
    properties = {**(place if annotation.path else {}), "title": one_line(annotation.title)}
    said = ",".join(
        f"{key}={str(value).translate(_IN_A_PROPERTY)}" for key, value in properties.items() if value
    )
    message = shorten(annotation.message.strip(), _LONGEST_MESSAGE) or properties["title"]
    return f"::{kind} {said}::{str(message).translate(_IN_A_MESSAGE)}"

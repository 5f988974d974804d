"""A patch on the page, with the lines that the tests ran and missed."""

from longrein._core.secrets.mask import Mask
from longrein._core.secrets.redaction import REDACTED
from longrein._core.text import counted, spelled_out
from longrein._tasks.views.page.markup import Html, tag
from longrein._tasks.views.page.patches import FilePatch, Line, files_in
from longrein.verify import Coverage, CoveredFile

_MOST_FILES = 200
_MOST_LINES = 5000
_MOST_LINES_OF_A_FILE = 1000
_LONGEST_LINE = 500
_OPEN_UP_TO = 300
_READ_OF_A_LINE = 4000  # More than is shown, so that a secret which the cut falls in is recognised.

_SIGNS = {"added": "+", "removed": "-"}
_MARKS = {"covered": "✓", "missed": "✗"}


def render(patch: bytes, coverage: Coverage | None, task_id: str, mask: Mask) -> Html:
    if not (files := files_in(patch)):
        return tag("p.note", "No change is recorded.")
    measured = {file.path: file for file in coverage.files} if coverage else {}
    parts = [_legend() if coverage and coverage.percent is not None else None]
    room, cut, hidden = _MOST_LINES, len(files) > _MOST_FILES, False
    for file in files[:_MOST_FILES]:
        lines = [line.up_to(_READ_OF_A_LINE) for line in file.lines(min(room, _MOST_LINES_OF_A_FILE))]
        room -= len(lines)
        cut |= len(lines) < file.count(b"") or any(len(line.text) > _LONGEST_LINE for line in lines)
        shown = _masked(lines, mask)
        hidden |= shown != lines
        parts.append(_file(file, shown, measured.get(file.path), mask))
    if len(files) > _MOST_FILES:
        parts.append(tag("p.note", f"{counted(len(files) - _MOST_FILES, 'more file')} left out."))
    if hidden:
        parts.append(tag("p.note", f"What may be a secret is shown as {REDACTED}."))
    if cut:
        limits = (
            f"A diff shows at most {_MOST_FILES} files and {_MOST_LINES:,} lines, "
            f"{_MOST_LINES_OF_A_FILE:,} lines of a file and {_LONGEST_LINE} bytes of a line. "
        )
        parts.append(tag("p.note", limits, tag("code", f"longrein tasks diff {task_id}"), " prints it all."))
    return tag("div", parts)


def _masked(lines: list[Line], mask: Mask) -> list[Line]:
    """All at once and without their signs, since a secret or its name may be on the line before."""
    whole = b"\n".join(line.text for line in lines).decode(errors="surrogateescape")
    texts = mask.verbatim(whole).encode(errors="surrogateescape").split(b"\n")
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=False)]


def _legend() -> Html:
    return tag("p.note", _mark("covered"), " ran in the tests · ", _mark("missed"), " did not run")


def _mark(word: str) -> Html:
    return tag(f"b.mark.{word}", _MARKS[word], role="img", title=word)


def _file(file: FilePatch, lines: list[Line], measured: CoveredFile | None, mask: Mask) -> Html:
    facts = [*file.facts]
    if file.binary:
        facts.append("binary, not shown")
    elif file.hunks:
        facts.append(f"+{file.count(b'+'):,} -{file.count(b'-'):,}")
    if not _is_utf8(file.hunks):
        facts.append("not UTF-8: other bytes are shown as \\xNN")
    marks: dict[int | None, str] = {}
    if measured and measured.no_data:
        facts.append("no coverage data")
    elif measured and (measured.covered or measured.missed):
        marks = {**dict.fromkeys(measured.covered, "covered"), **dict.fromkeys(measured.missed, "missed")}
        facts.append(f"{len(measured.covered):,} of {counted(len(marks), 'line')} ran")
    path, about = (spelled_out(mask.verbatim(text)) for text in (file.path, " · ".join(facts)))
    heading = [tag("code", path), " ", tag("span.note", about)]
    if not file.hunks:
        return tag("div.file", tag("div.name", heading))
    # A carriage return is worth showing only where some lines lack it.
    ending = (
        b"\r" if all(line.text.endswith(b"\r") for line in lines if line.number and not line.unread) else b""
    )
    rows = [_row(line, marks.get(line.number) if line.kind == "added" else None, ending) for line in lines]
    if left := file.count(b"") - len(lines):
        rows.append(tag("div.hunk", f"{counted(left, 'more line')} left out."))
    opened = {"open": ""} if len(lines) <= _OPEN_UP_TO else {}
    return tag("details.file", tag("summary.name", heading), tag("div.lines", rows), **opened)


def _row(line: Line, mark: str | None, ending: bytes) -> Html:
    whole = line.text.removesuffix(ending)
    text = whole[:_LONGEST_LINE].decode(errors="backslashreplace")
    shown = "\t".join(map(spelled_out, text.split("\t")))  # What is invisible in code must not stay so.
    over = max(len(whole) - _LONGEST_LINE, 0) + line.unread
    rest = tag("i.note", f" … {counted(over, 'more byte')}") if over > 0 else None
    if line.kind == "hunk":
        return tag("div.hunk", shown, rest)
    return tag(
        f"div.line.{line.kind}" + (f".{mark}" if mark else ""),
        tag("span.number", str(line.number)),
        _mark(mark) if mark else tag("span"),
        tag("span", _SIGNS.get(line.kind)),
        tag("code", shown, rest),
    )


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True

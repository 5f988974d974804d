"""A patch on the page, with the lines that the tests ran, missed and would not notice a fault in."""

from longrein._core.secrets.mask import Mask
from longrein._core.secrets.redaction import REDACTED
from longrein._core.text import counted, one_line, spelled_out
from longrein._tasks.views.page.marks import FileMarks, legend, mark, marks_of
from longrein._tasks.views.page.markup import Html, tag
from longrein._tasks.views.page.patches import FilePatch, Line, files_in
from longrein.verify import Finding, Verification

_MOST_FILES = 200
_MOST_LINES = 5000
_MOST_LINES_OF_A_FILE = 1000
_LONGEST_LINE = 500
_OPEN_UP_TO = 300
_READ_OF_A_LINE = 4000  # More than is shown, so that a secret which the cut falls in is recognised.

_SIGNS = {"added": "+", "removed": "-"}


def render(patch: bytes, verification: Verification | None, arguments: str, mask: Mask) -> Html:
    if not (files := files_in(patch)):
        return tag("p.note", "No change is recorded.")
    marks = marks_of(verification)
    parts = [legend({word for file in marks.values() for word in file.by_line().values()})]
    room, cut, hidden = _MOST_LINES, len(files) > _MOST_FILES, False
    for file in files[:_MOST_FILES]:
        lines = [line.up_to(_READ_OF_A_LINE) for line in file.lines(min(room, _MOST_LINES_OF_A_FILE))]
        room -= len(lines)
        cut |= len(lines) < file.count(b"") or any(len(line.text) > _LONGEST_LINE for line in lines)
        shown = _masked(lines, mask)
        hidden |= shown != lines
        parts.append(_file(file, shown, marks[file.path], mask))
    if len(files) > _MOST_FILES:
        parts.append(tag("p.note", f"{counted(len(files) - _MOST_FILES, 'more file')} left out."))
    if hidden:
        parts.append(tag("p.note", f"What may be a secret is shown as {REDACTED}."))
    if cut:
        limits = (
            f"A diff shows at most {_MOST_FILES} files and {_MOST_LINES:,} lines, "
            f"{_MOST_LINES_OF_A_FILE:,} lines of a file and {_LONGEST_LINE} bytes of a line. "
        )
        parts.append(
            tag("p.note", limits, tag("code", f"longrein tasks diff {arguments}"), " prints it all.")
        )
    return tag("div", parts)


def _masked(lines: list[Line], mask: Mask) -> list[Line]:
    """All at once and without their signs, since a secret or its name may be on the line before."""
    whole = b"\n".join(line.text for line in lines).decode(errors="surrogateescape")
    texts = mask.verbatim(whole).encode(errors="surrogateescape").split(b"\n")
    return [line._replace(text=text) for line, text in zip(lines, texts, strict=False)]


def _file(file: FilePatch, lines: list[Line], marks: FileMarks, mask: Mask) -> Html:
    facts = [*file.facts]
    if file.binary:
        facts.append("binary, not shown")
    elif file.hunks:
        facts.append(f"+{file.count(b'+'):,} -{file.count(b'-'):,}")
    if not _is_utf8(file.hunks):
        facts.append("not UTF-8: other bytes are shown as \\xNN")
    measured, words = marks.measured, marks.by_line()
    if measured and measured.no_data:
        facts.append("no coverage data")
    elif measured and (measured.covered or measured.missed):
        known = len(measured.covered) + len(measured.missed)
        facts.append(f"{len(measured.covered):,} of {counted(known, 'line')} ran")
    path, about = (spelled_out(mask.verbatim(text)) for text in (file.path, " · ".join(facts)))
    heading = [tag("code", path), " ", tag("span.note", about)]
    if not file.hunks:
        return tag("div.file", tag("div.name", heading))
    # A carriage return is worth showing only where some lines lack it.
    ending = (
        b"\r" if all(line.text.endswith(b"\r") for line in lines if line.number and not line.unread) else b""
    )
    rows = []
    for line in lines:
        number = line.number if line.number and line.kind != "removed" else 0
        word = words.get(number)
        # A deleted guard is missed on a line that stayed.
        rows.append(_row(line, word if line.kind == "added" or word == "unnoticed" else None, ending))
        rows += (_remark(finding, mask) for finding in marks.findings.get(number, ()))
    if left := file.count(b"") - len(lines):
        rows.append(tag("div.hunk", f"{counted(left, 'more line')} left out."))
    opened = {"open": ""} if len(lines) <= _OPEN_UP_TO else {}
    return tag("details.file", tag("summary.name", heading), tag("div.lines", rows), **opened)


def _remark(finding: Finding, mask: Mask) -> Html:
    said = one_line(mask.over(finding.message), _LONGEST_LINE)
    return tag("div.remark", tag("b", f"{finding.severity.capitalize()}: "), said)


def _row(line: Line, word: str | None, ending: bytes) -> Html:
    whole = line.text.removesuffix(ending)
    text = whole[:_LONGEST_LINE].decode(errors="backslashreplace")
    shown = "\t".join(map(spelled_out, text.split("\t")))  # What is invisible in code must not stay so.
    over = max(len(whole) - _LONGEST_LINE, 0) + line.unread
    rest = tag("i.note", f" … {counted(over, 'more byte')}") if over > 0 else None
    if line.kind == "hunk":
        return tag("div.hunk", shown, rest)
    return tag(
        f"div.line.{line.kind}" + (f".{word}" if word else ""),
        tag("span.number", str(line.number)),
        mark(word) if word else tag("span"),
        tag("span", _SIGNS.get(line.kind)),
        tag("code", shown, rest),
    )


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True

"""JSON Lines files that the user imported."""

import os
from collections.abc import AsyncIterator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from longrein._core.text import one_line, well_formed
from longrein.memory._contract import Definition, Evidence, Import, Item, Page, Skipped
from longrein.memory._dates import timestamp
from longrein.memory._privacy import SENSITIVE, is_sensitive, sanitize
from longrein.memory._sources.following import Entry, follow, place, stamp, stamps_in
from longrein.memory._sources.lines import json_objects


class JsonLines:
    definition = Definition(
        id="jsonl",
        label="JSON Lines",
        description="The files given to `longrein memory import`.",
        privacy="private",
        modes=("incremental",),
        cursor="content-version",
        metadata={},
        transformations={"redaction": "Secrets are removed.", "normalization": "Encodings and dates."},
    )

    def __init__(self, file: Path | None = None) -> None:
        """Given a file, it reads that one and leaves the others for the next sync."""
        self._file = file
        self.found = 0

    def read(self, request: Import) -> AsyncIterator[Page]:
        stamps = stamps_in(request.cursor)
        if self._file:
            stamps[str(self._file)] = stamp(self._file)
        else:  # A pipe can be read only once.
            stamps = {name: stamp(name) for name in stamps if Path(name).is_file() and not _is_stream(name)}
        return follow(request, stamps, partial(self._entries, request.project))

    def _entries(self, project: Path, path: str) -> Iterator[Entry]:
        file = Path(path)
        name = well_formed(str(file.relative_to(project) if file.is_relative_to(project) else file))
        if is_sensitive(path) or (file != self._file and os.path.realpath(path) != path):
            yield Skipped(reference=name, reason=SENSITIVE if is_sensitive(path) else "it has become a link")
            return
        seen: set[str] = set()
        for line in json_objects(file, name):
            if isinstance(line, Skipped):
                yield line
                continue
            number, fields = line
            where, item_id, text = f"{name}:{number}", _name(fields.get("id")), fields.get("text")
            text = sanitize(text) if isinstance(text, str) else ""
            if not item_id or not text.strip():
                yield Skipped(reference=where, reason=f"the line has no {'text' if item_id else 'id'}")
            elif item_id in seen:
                yield Skipped(reference=where, reason=f"an earlier line has the id {sanitize(item_id)[:80]}")
            else:
                seen.add(item_id)
                self.found += 1
                if not (when := timestamp(fields.get("occurred_at"))) and fields.get("occurred_at"):
                    written = one_line(sanitize(str(fields["occurred_at"])), 40)
                    reason = f"{written} is not a clear date such as 2026-03-01; the rest was kept"
                    yield Skipped(reference=where, reason=reason)
                yield _item(item_id, text, when, fields, where, place(path, number))


def _item(item_id: str, text: str, when: str | None, fields: dict[str, Any], where: str, cursor: str) -> Item:
    thread, title = _name(fields.get("thread")), fields.get("title")
    return Item(
        id=item_id,
        kind="message" if thread else "record",
        title=sanitize(title) if isinstance(title, str) else "",
        text=text,
        thread=thread,
        occurred_at=when,
        evidence=(Evidence(kind="file", reference=where),),
        cursor=cursor,
    )


def _name(value: object) -> str | None:
    """Ids and threads are written as numbers too."""
    return well_formed(str(value)).strip() or None if type(value) in (str, int, float) else None


def _is_stream(name: str) -> bool:
    return name.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))


SOURCE = JsonLines()

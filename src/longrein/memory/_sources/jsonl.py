"""JSON Lines files that the user imported."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from longrein._core.text import one_line, well_formed
from longrein.memory._model.contract import Definition, Evidence, Item, Page, PageRequest, Skipped
from longrein.memory._model.dates import timestamp
from longrein.memory._model.privacy import SENSITIVE, is_sensitive, sanitize
from longrein.memory._sources.growth import Entry, follow, place, stamp, stamps_in
from longrein.memory._sources.lines import json_objects


class JsonLines:
    definition = Definition(
        id="jsonl",
        label="JSON Lines",
        description="The files given to `longrein memory import`.",
        privacy="private",
        modes=("incremental",),
        cursor="content-version",
        metadata={"file": "Which file has it.", "thread": "Its conversation."},
        transformations={"redaction": "Secrets are removed.", "normalization": "Encodings and dates."},
    )

    def __init__(self, file: Path | None = None) -> None:
        """Given a file, it reads that one and leaves the others for the next sync."""
        self._file = file
        self.found = 0

    def read(self, request: PageRequest) -> AsyncIterator[Page]:
        stamps = stamps_in(request.cursor)
        if self._file:
            stamps[str(self._file)] = stamp(self._file)
        else:  # A pipe can be read only once.
            stamps = {name: stamp(name) for name in stamps if Path(name).is_file() and not _is_stream(name)}
        return follow(request, stamps, partial(self._entries, request))

    def _entries(self, request: PageRequest, path: str) -> Iterator[Entry]:
        file, project = Path(path), request.project
        name = well_formed(str(file.relative_to(project) if file.is_relative_to(project) else file))
        if is_sensitive(path) or (file != self._file and os.path.realpath(path) != path):
            yield Skipped(reference=name, reason=SENSITIVE if is_sensitive(path) else "it has become a link")
            return
        threads: dict[str, str | None] = {}
        for line in json_objects(file, name):
            if isinstance(line, Skipped):
                yield line
                continue
            item = _item(line[1], name, f"{name}:{line[0]}", place(path, line[0]))
            if isinstance(item, Skipped):
                yield item
                continue
            stored = request.stored.metadata(item.id) or {}
            if item.thread and threads.get(item.id, stored.get("thread")) not in (None, item.thread):
                item = replace(item, id=f"{item.thread}/{item.id}")  # Each conversation counts from 1.
                stored = request.stored.metadata(item.id) or {}
            where = item.evidence[0].reference
            if item.id in threads:
                yield Skipped(reference=where, reason=f"an earlier line has the id {sanitize(item.id)[:80]}")
                continue
            threads[item.id] = item.thread and sys.intern(item.thread)
            self.found += 1
            if not item.occurred_at and (written := line[1].get("occurred_at")):
                reason = f"{one_line(sanitize(str(written)), 40)} is not a clear date such as 2026-03-01"
                yield Skipped(reference=where, reason=f"{reason}; the rest was kept")
            if self._file or stored.get("file", name) == name:  # Else a later import has replaced it.
                yield item


def _item(fields: dict[str, Any], file: str, where: str, cursor: str) -> Entry:
    item_id, text, title = _name(fields.get("id")), fields.get("text"), fields.get("title")
    if not item_id or not isinstance(text, str) or not (text := sanitize(text)).strip():
        return Skipped(reference=where, reason=f"the line has no {'text' if item_id else 'id'}")
    thread = str(sanitize(named)) if (named := _name(fields.get("thread"))) else None
    return Item(
        id=item_id,
        kind="message" if thread else "record",
        title=sanitize(title) if isinstance(title, str) else "",
        text=text,
        thread=thread,
        occurred_at=timestamp(fields.get("occurred_at")),
        evidence=(Evidence(kind="file", reference=where),),
        metadata={"file": file, "thread": thread},
        cursor=cursor,
    )


def _name(value: object) -> str | None:
    """Ids and threads are written as numbers too."""
    return well_formed(str(value)).strip() or None if type(value) in (str, int, float) else None


def _is_stream(name: str) -> bool:
    return name.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))


SOURCE = JsonLines()

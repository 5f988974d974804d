"""What the sources that read files share: noticing which changed, and paging what is new in them."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from pathlib import Path

from longrein.memory._model.contract import Item, Page, PageRequest, Skipped

Entry = Item | Skipped

_ENTRIES_BETWEEN_PAUSES = 500


def stamps_in(cursor: str | None) -> dict[str, str]:
    """The files that were read to their end, each with its stamp of that time."""
    return dict(json.loads(cursor)) if cursor else {}


def stamp(*files: str | Path) -> str:
    """Changes when one of the files does. Empty if none exists."""
    parts = []
    for file in files:
        with contextlib.suppress(OSError):
            status = os.lstat(file)
            parts.append(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return " ".join(parts)


def place(name: str, number: int) -> str:
    """An item's cursor: files are read in the order of their names."""
    return f"{name}\t{number:010}"


async def follow(
    request: PageRequest,
    stamps: Mapping[str, str],
    parse: Callable[[str], Iterable[Entry]],
    *,
    ids_from: Callable[[str], Iterable[str]] = lambda name: (),
) -> AsyncIterator[Page]:
    """Pages of what is new in the files whose stamp changed.

    A file is read from its start each time, which is right however it changed. `ids_from` gives the ids
    stored from a file, for a source that withdraws what its files no longer have.
    """
    done = stamps_in(request.cursor)
    if done == stamps:
        return
    page = _PageBuilder(done)
    for name in done.keys() - stamps.keys():
        page.withdrawn += ids_from(name)
        del done[name]
    for name in sorted(name for name in stamps if stamps[name] != done.get(name)):
        absent, complete = set(ids_from(name)), True
        done[name] = ""  # Known, so that its items can be withdrawn, and not finished.
        for count, entry in enumerate(_guarded(parse, name)):
            if entry is None:
                absent, complete = set(), False
            elif isinstance(entry, Skipped):
                page.skipped.append(entry)
            else:
                absent.discard(entry.id)
                if not request.stored.holds(entry):
                    page.items.append(entry)
            if max(len(page.items), len(page.skipped)) >= request.limit:
                yield page.take()
            elif not count % _ENTRIES_BETWEEN_PAUSES:
                await asyncio.sleep(0)
        page.withdrawn += absent
        done[name] = stamps[name] if complete else ""
    yield page.take()


def _guarded(parse: Callable[[str], Iterable[Entry]], name: str) -> Iterator[Entry | None]:
    """Ends with None if the file could not be read, so that it is tried again."""
    try:
        yield from parse(name)
    except OSError as error:
        yield Skipped(reference=name, reason=f"it cannot be read: {error.strerror or error}")
        yield None


class _PageBuilder:
    def __init__(self, done: Mapping[str, str]) -> None:
        self._done = done
        self.items: list[Item] = []
        self.skipped: list[Skipped] = []
        self.withdrawn: list[str] = []

    def take(self) -> Page:
        page = Page(
            items=self.items, skipped=self.skipped, withdrawn=self.withdrawn, cursor=json.dumps(self._done)
        )
        self.items, self.skipped, self.withdrawn = [], [], []
        return page

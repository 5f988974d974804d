"""`longrein memory`."""

import functools
import os
import shlex
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from longrein._cli import options
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.views import memory_views
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._core.serialization import to_json
from longrein._core.text import decode
from longrein._git.repository import existing_folder
from longrein.memory import Memory, Source

_T = TypeVar("_T")

_INPUT_READ = 1024 * 1024


@dataclass(frozen=True)
class _MemoryInvocation:
    memory: Memory
    folder: str
    as_json: bool

    def answer(self, document: object, draw: Callable[[Console], None]) -> None:
        if self.as_json:
            print_json(to_json(document))
        else:
            draw(Console(sys.stdout))

    def locate(self, file: str) -> str:
        """From the current folder if it is there, else from the project's top."""
        here = existing_folder(self.folder) / file
        return str(here) if os.path.lexists(here) else file


def _with_memory(command: Callable[..., _T]) -> Callable[..., _T]:
    """Adds -C and --json, and gives the command an `_MemoryInvocation` in their place."""

    @options.folder
    @options.as_json
    @functools.wraps(command)
    def invoke(folder: str, as_json: bool, **given: Any) -> _T:
        with Memory.open(folder) as opened:
            return command(_MemoryInvocation(opened, folder, as_json), **given)

    return invoke


@click.group()
def memory() -> None:
    """Fill, search and prune the memory that a project's agents share.

    \b
    Example:
      longrein memory sync && longrein memory search "why decimal"
    """


@memory.command()
@click.option("--source", "only", multiple=True, metavar="ID", help="Only this source. Repeatable.")
@click.option("--full", is_flag=True, help="Read everything again, and not only what is new.")
@_with_memory
def sync(call: _MemoryInvocation, only: Sequence[str], full: bool) -> int:
    """Store what is new in the project's history, docs, files and tasks.

    \b
    Examples:
      longrein memory sync
      longrein memory sync --source transcripts
    """
    results = call.memory.sync(_sources(only), full=full)
    call.answer({"sources": results}, lambda console: memory_views.show_synced(console, results))
    errors = [synced.error for synced in results if synced.error]
    for error in errors:
        Console(sys.stderr).line(("Error: ", "red"), error.message)
    return 1 if errors else 0


@memory.command("import")
@click.argument("file")
@_with_memory
def import_file(call: _MemoryInvocation, file: str) -> None:
    """Store JSON Lines of {"id", "text", "thread"?, "occurred_at"?}. FILE may be - for stdin.

    \b
    Example:
      longrein memory import chat.jsonl
    """
    synced = call.memory.import_file("/dev/stdin" if file == "-" else file)
    call.answer(synced, lambda console: memory_views.show_synced(console, [synced]))


@memory.command(cls=options.SentenceCommand)
@click.argument("text")
@click.option("--file", "files", multiple=True, metavar="PATH", help="A file that it is about. Repeatable.")
@click.option("--pin", is_flag=True, help="Give it to every session, whatever the prompt.")
@_with_memory
def add(call: _MemoryInvocation, text: str, files: Sequence[str], pin: bool) -> None:
    """Remember a note. TEXT may be - to read it from stdin.

    \b
    Examples:
      longrein memory add "Money is Decimal, never float."
      longrein memory add --pin "Never edit a released migration."
    """
    if text == "-":
        text = decode(sys.stdin.buffer.read(_INPUT_READ)) if sys.stdin else ""
    note = call.memory.add(text, files=[call.locate(file) for file in files], pin=pin)
    call.answer(note, lambda console: memory_views.show_added(console, note))


@memory.command()
@click.argument("item_id", metavar="ID")
@_with_memory
def unpin(call: _MemoryInvocation, item_id: str) -> None:
    """Make a pinned note a plain one, which comes only where it fits.

    \b
    Example:
      longrein memory unpin notes:9b1c04e7aa
    """
    note = call.memory.unpin(item_id)
    call.answer(note, lambda console: console.line(f"Unpinned {note.id}."))


@memory.command(cls=options.SentenceCommand, context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1)
@click.option(
    "--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="The most hits."
)
@click.option("--source", "sources", multiple=True, metavar="ID", help="Only from this source. Repeatable.")
@click.option("--since", metavar="DATE", help="Only from this day on.")
@click.option("--until", metavar="DATE", help="Only up to the end of this day.")
@click.option("--file", metavar="PATH", help="Only about this file or folder.")
@_with_memory
def search(
    call: _MemoryInvocation,
    query: Sequence[str],
    limit: int,
    sources: Sequence[str],
    since: str | None,
    until: str | None,
    file: str | None,
) -> None:
    """Search in plain words. With only a filter, list the newest items.

    \b
    Examples:
      longrein memory search "why is money a decimal"
      longrein memory search --source git --file src/billing --since 2026-03-01
    """
    if not (query or sources or since or until or file):
        raise UsageError("There is nothing to search for.", "Give some words, or a filter such as --source.")
    text, counts = " ".join(query), call.memory.counts()
    if unknown := [source for source in sources if source not in counts]:
        _sources(unknown)  # Refuses a name that is misspelt.
    hits = call.memory.search(
        text, limit=limit, sources=sources, since=since, until=until, file=file and call.locate(file)
    )
    call.answer(hits, lambda console: memory_views.show_hits(console, hits, text))
    if advice := _advice_to_sync(call, sources, counts):
        Console(sys.stderr if call.as_json else sys.stdout).paragraph(("! ", "yellow"), advice)


@memory.command()
@click.argument("item_id", metavar="ID")
@_with_memory
def show(call: _MemoryInvocation, item_id: str) -> None:
    """Print an item whole, with its evidence. The start of an id is enough,
    with or without its source.

    \b
    Example:
      longrein memory show 3fa9c1
    """
    hit = call.memory.get(item_id)
    call.answer(hit, lambda console: memory_views.show_item(console, hit))


@memory.command()
@click.argument("item_id", metavar="ID")
@_with_memory
def forget(call: _MemoryInvocation, item_id: str) -> None:
    """Wipe an item from the memory's file. No sync brings it back.

    \b
    Example:
      longrein memory forget notes:9b1c04e7aa
    """
    whole_id = call.memory.get(item_id).id
    copies = call.memory.forget(item_id)
    call.answer(
        {"forgotten": whole_id, "quoted_by": copies},
        lambda console: memory_views.show_forgotten(console, whole_id, copies),
    )


@memory.command("sources")
@_with_memory
def list_sources(call: _MemoryInvocation) -> None:
    """List the sources, what each reads, and how much came from it.

    \b
    Example:
      longrein memory sources
    """
    from longrein._tasks.memory.source import TaskSource
    from longrein.memory._internal import source_ids

    counts, enabled, rows = call.memory.counts(), {source.definition.id for source in _sources(())}, []
    for source_id in source_ids(also=[TaskSource(state_folder())]):
        try:
            row = to_json(_sources([source_id])[0].definition)
        except UsageError as error:
            Console(sys.stderr).line(("! ", "yellow"), str(error))
        else:
            rows.append(row | {"enabled": source_id in enabled, "items": counts.get(source_id, 0)})
    call.answer(rows, lambda console: memory_views.show_sources(console, rows, call.memory.file))


def _advice_to_sync(call: _MemoryInvocation, searched: Sequence[str], read: Collection[str]) -> str | None:
    """A search reads no source, so one that was never synced would seem to have nothing."""
    command = "longrein memory sync" + ("" if call.folder == "." else f" -C {shlex.quote(call.folder)}")
    if not searched and "git" not in read:
        return f"The project's commits, docs and files are not in the memory yet. Run `{command}` first."
    if unread := [source for source in searched if source not in (*read, "notes", "jsonl")]:
        flags = "".join(f" --source {source}" for source in unread)
        return f"Nothing has been read from {', '.join(unread)} yet. Run `{command}{flags}` first."
    return None


def _sources(only: Sequence[str]) -> list[Source]:
    from longrein._config import load_config
    from longrein._tasks.memory.source import user_sources

    return user_sources(state_folder(), load_config(state_folder()).memory_sources, only=only)

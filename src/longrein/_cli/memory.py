"""`longrein memory`."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from longrein._cli import options
from longrein._cli.console import Console, print_json
from longrein._core.errors import UsageError
from longrein._core.serialize import to_json
from longrein._core.state import state_folder
from longrein._core.text import counted, decode, listing, one_line
from longrein._git.repository import existing_folder
from longrein.memory import Hit, Memory, Source, Synced
from longrein.memory._query import parse

_SKIPS_SHOWN = 10
_INPUT_READ = 1024 * 1024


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
@options.folder
@options.as_json
def sync(only: Sequence[str], full: bool, folder: str, as_json: bool) -> int:
    """Store what is new in the project's history, docs, files and tasks.

    \b
    Examples:
      longrein memory sync
      longrein memory sync --source transcripts
    """
    with Memory.open(folder) as opened:
        results = opened.sync(_sources(only), full=full)
    if as_json:
        print_json({"sources": to_json(results)})
    for synced in results:
        if not as_json:
            _show_synced(synced)
        if synced.error:
            Console(sys.stderr).line(("Error: ", "red"), synced.error.message)
    return int(any(synced.error for synced in results))


@memory.command("import")
@click.argument("file")
@options.folder
@options.as_json
def import_file(file: str, folder: str, as_json: bool) -> None:
    """Store JSON Lines of {"id", "text", "thread"?, "occurred_at"?}. FILE may be - for stdin.

    \b
    Example:
      longrein memory import chat.jsonl
    """
    with Memory.open(folder) as opened:
        synced = opened.import_file("/dev/stdin" if file == "-" else file)
    return print_json(to_json(synced)) if as_json else _show_synced(synced)


@memory.command(cls=options.SentenceCommand)
@click.argument("text")
@click.option("--file", "files", multiple=True, metavar="PATH", help="A file that it is about. Repeatable.")
@options.folder
@options.as_json
def add(text: str, files: Sequence[str], folder: str, as_json: bool) -> None:
    """Remember a note. TEXT may be - to read it from stdin.

    \b
    Example:
      longrein memory add "Money is Decimal, never float."
    """
    if text == "-":
        text = decode(sys.stdin.buffer.read(_INPUT_READ)) if sys.stdin else ""
    with Memory.open(folder) as opened:
        note = opened.add(text, files=[_located(folder, file) for file in files])
    return print_json(note.to_dict()) if as_json else Console(sys.stdout).line(f"Remembered as {note.id}.")


@memory.command(cls=options.SentenceCommand, context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N")
@click.option("--source", "sources", multiple=True, metavar="ID", help="Only from this source. Repeatable.")
@click.option("--since", metavar="DATE", help="Only from this day on.")
@click.option("--until", metavar="DATE", help="Only up to the end of this day.")
@click.option("--file", metavar="PATH", help="Only about this file or folder.")
@options.folder
@options.as_json
def search(query: Sequence[str], folder: str, as_json: bool, **given: Any) -> None:
    """Search in plain words. With only a filter, list the newest items.

    \b
    Examples:
      longrein memory search "why is money a decimal"
      longrein memory search --source git --file src/billing --since 2026-03-01
    """
    text = " ".join(query)
    given["file"] = given["file"] and _located(folder, given["file"])
    if not query and not any(given[name] for name in ("sources", "since", "until", "file")):
        raise UsageError("There is nothing to search for.", "Give some words, or a filter such as --source.")
    with Memory.open(folder) as opened:
        counts = opened.counts()
        if unknown := [source for source in given["sources"] if source not in counts]:
            _sources(unknown)  # Refuses a name that is misspelt.
        hits = opened.search(text, **given)
    if as_json:
        return print_json([hit.to_dict() for hit in hits])
    console = Console(sys.stdout)
    for hit in hits:
        _show_hit(console, hit, text)
    if not hits:
        console.line(
            "Nothing matches." + ("" if "git" in counts else " `longrein memory sync` fills the memory.")
        )
    return None


@memory.command()
@click.argument("item_id", metavar="ID")
@options.folder
@options.as_json
def show(item_id: str, folder: str, as_json: bool) -> None:
    """Print an item whole, with its evidence. The start of an id is enough.

    \b
    Example:
      longrein memory show git:3fa9c1
    """
    with Memory.open(folder) as opened:
        hit = opened.get(item_id)
    if as_json:
        return print_json(hit.to_dict())
    console = Console(sys.stdout)
    console.line((hit.title, "bold"))
    console.line((" · ".join(filter(None, (hit.id, hit.kind, hit.occurred_at))), "dim"))
    console.gap()
    console.line(hit.text)
    console.gap()
    if hit.files:
        console.line(("Files: ", "dim"), listing(hit.files, 20))
    for evidence in hit.evidence:
        console.line(("Evidence: ", "dim"), f"{evidence.kind} {evidence.reference}")
    return None


@memory.command()
@click.argument("item_id", metavar="ID")
@options.folder
@options.as_json
def forget(item_id: str, folder: str, as_json: bool) -> None:
    """Wipe an item from the memory's file. No sync brings it back.

    \b
    Example:
      longrein memory forget notes:9b1c04e7aa
    """
    with Memory.open(folder) as opened:
        copies = opened.forget(item_id)
    if as_json:
        return print_json({"forgotten": item_id, "quoted_by": copies})
    console = Console(sys.stdout)
    console.line(f"Forgot {item_id}.")
    for other in copies:
        console.line(("! ", "yellow"), f"Its text is also in {other}, which you may want to forget too.")
    return None


@memory.command("sources")
@options.folder
@options.as_json
def list_sources(folder: str, as_json: bool) -> None:
    """List the sources, what each can read, and how much came from it.

    \b
    Example:
      longrein memory sources
    """
    from longrein._tasks.source import TaskSource
    from longrein.memory._registry import source_ids

    with Memory.open(folder) as opened:
        counts, file = opened.counts(), opened.file
    enabled, rows = {source.definition.id for source in _sources(())}, []
    for source_id in source_ids(also=[TaskSource(state_folder())]):
        try:
            row = to_json(_sources([source_id])[0].definition)
        except UsageError as error:
            Console(sys.stderr).line(("! ", "yellow"), str(error))
        else:
            rows.append(row | {"enabled": source_id in enabled, "items": counts.get(source_id, 0)})
    if as_json:
        return print_json(rows)
    console = Console(sys.stdout)
    for row in rows:
        facts = f"{counted(row['items'], 'item')}, {row['privacy']}{'' if row['enabled'] else ', on request'}"
        console.line((f"{row['id']:<12} ", "bold"), facts)
        console.line((f"  {row['description']}", "dim"))
    console.gap()
    console.line(f"Kept in {file}")
    return None


def _sources(only: Sequence[str]) -> list[Source]:
    from longrein._config import load_config
    from longrein._tasks.source import user_sources

    return user_sources(state_folder(), load_config(state_folder()).memory_sources, only=only)


def _located(folder: str, file: str) -> str:
    """From the current folder if it is there, else from the project's top."""
    here = existing_folder(folder) / file
    return str(here) if os.path.lexists(here) else file


def _show_synced(synced: Synced) -> None:
    console = Console(sys.stdout)
    counts = {"added": synced.added, "updated": synced.updated, "withdrawn": synced.withdrawn}
    news = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    console.line((f"{synced.source:<12} ", "bold"), news or ("stopped" if synced.error else "nothing new"))
    for skipped in synced.skipped[:_SKIPS_SHOWN]:
        console.line(("  skipped ", "yellow"), f"{one_line(skipped.reference)}: {skipped.reason}")
    if more := len(synced.skipped[_SKIPS_SHOWN:]):
        console.line((f"  and {more:,} more; with --json, all are listed", "dim"))


def _show_hit(console: Console, hit: Hit, query: str) -> None:
    """Its title, and the line that has most of the query's words."""
    stems = [term.word[:5] for term in parse(query).terms if term.word]
    lines = [line for line in hit.text.splitlines() if line.strip() and line.strip() != hit.title]
    best = max(lines, key=lambda line: sum(stem in line.lower() for stem in stems), default="").strip()
    first = min((at for stem in stems if (at := best.lower().find(stem)) >= 0), default=0)
    room = console.width - 4
    console.line((hit.id, "cyan"), (f"  {(hit.occurred_at or '')[:10]}".rstrip(), "dim"))
    if not best.startswith(hit.title):
        console.line("  ", (one_line(hit.title, room), "bold"))
    if best:
        console.line("  ", one_line(best if first < room - 20 else f"…{best[first - 20 :]}", room))

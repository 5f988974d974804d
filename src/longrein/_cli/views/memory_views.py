"""What `longrein memory` shows to a person."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from longrein._cli.terminal.console import Console
from longrein._core.text import counted, listing, one_line
from longrein.memory import Hit, Synced
from longrein.memory._internal import is_pinned, parse, recall, shortened

_SKIPS_SHOWN = 10
_FILLED_BY = {"notes": "add TEXT", "jsonl": "import FILE"}


def show_synced(console: Console, results: Sequence[Synced]) -> None:
    for synced in results:
        counts = {"added": synced.added, "updated": synced.updated, "withdrawn": synced.withdrawn}
        news = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        console.line(
            (f"{synced.source:<12} ", "bold"), news or ("stopped" if synced.error else "nothing new")
        )
        for skipped in synced.skipped[:_SKIPS_SHOWN]:
            reference = shortened(f"{synced.source}:{skipped.reference}").partition(":")[2]
            console.line(("  skipped ", "yellow"), f"{one_line(reference)}: {skipped.reason}")
        if more := len(synced.skipped[_SKIPS_SHOWN:]):
            console.line((f"  and {more:,} more; with --json, all are listed", "dim"))


def show_added(console: Console, note: Hit) -> None:
    console.line(f"Remembered as {note.id}{', and pinned' * is_pinned(note.source, note.metadata)}.")


def show_hits(console: Console, hits: Sequence[Hit], query: str) -> None:
    for hit in hits:
        _show_hit(console, hit, query)
    if not hits:
        console.line("Nothing matches.")


def show_item(console: Console, hit: Hit) -> None:
    console.line((hit.title, "bold"))
    console.line((" · ".join(filter(None, (shortened(hit.id), recall.kind_of(hit), hit.occurred_at))), "dim"))
    console.gap()
    console.line(hit.text)
    console.gap()
    if hit.files:
        console.line(("Files: ", "dim"), listing(hit.files, 20))
    for evidence in hit.evidence:
        console.line(("Evidence: ", "dim"), f"{evidence.kind} {evidence.reference}")


def show_forgotten(console: Console, item_id: str, copies: Sequence[str]) -> None:
    console.line(f"Forgot {shortened(item_id)}.")
    for other in copies:
        console.line(
            ("! ", "yellow"), f"Its text is also in {shortened(other)}, which you may want to forget too."
        )


def show_sources(console: Console, rows: Sequence[Mapping[str, Any]], file: Path) -> None:
    for row in rows:
        console.paragraph((f"{row['id']:<12} ", "bold"), _state_of(row))
        console.paragraph("  ", (row["description"], "dim"))
    console.gap()
    console.line(f"Kept in {file}")


def _state_of(source: Mapping[str, Any]) -> str:
    held = counted(source["items"], "item") if source["items"] else "nothing yet"
    if not source["enabled"]:
        return f"{held}; read only by `longrein memory sync --source {source['id']}`"
    if source["items"]:
        return held
    return f"{held}; filled by `longrein memory {_FILLED_BY.get(source['id'], 'sync')}`"


def _show_hit(console: Console, hit: Hit, query: str) -> None:
    """Its title, and the line that has most of the query's words."""
    stems = [term.word[:5] for term in parse(query).terms if term.word]
    lines = [line for line in hit.text.splitlines() if line.strip() and line.strip() != hit.title]
    best = max(lines, key=lambda line: sum(stem in line.lower() for stem in stems), default="").strip()
    first = min((at for stem in stems if (at := best.lower().find(stem)) >= 0), default=0)
    room = console.width - 4
    console.line(
        (shortened(hit.id), "cyan"),
        (f"  {(hit.occurred_at or '')[:10]}".rstrip(), "dim"),
        ("  pinned" * is_pinned(hit.source, hit.metadata), "yellow"),
    )
    if not best.startswith(hit.title):
        console.line("  ", (one_line(hit.title, room), "bold"))
    if best:
        console.line("  ", one_line(best if first < room - 20 else f"…{best[first - 20 :]}", room))

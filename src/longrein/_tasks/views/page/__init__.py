"""A task or a session as one HTML page, which needs no network and runs no script. Its secrets are masked."""

import asyncio
import base64
import hashlib
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import dropwhile

from longrein._core.errors import LongreinError
from longrein._core.secrets.mask import Mask
from longrein._core.text import counted, listing, one_line
from longrein._tasks.model.report import Report
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree import changes
from longrein._tasks.views.page import diffs, sections, session
from longrein._tasks.views.page.marks import marks_of
from longrein._tasks.views.page.markup import Html, tag
from longrein._tasks.views.phrases import outcome_in_full, whole_outcome
from longrein._tasks.whole.account import account_of
from longrein._tasks.whole.patchwork import patch_of_session


@dataclass(frozen=True, kw_only=True)
class Views:
    title: str
    summary: Html
    timeline: Html
    change: Html
    is_a_race: bool
    earlier: Sequence[tuple[Report, Html]]
    """The tasks before it whose change its branch holds too, each with its diff."""


async def views_of(store: TaskStore, record: Record, *, secrets: Iterable[str], is_whole: bool) -> Views:
    """`secrets` are those that the environment does not tell of."""
    mask = await asyncio.to_thread(Mask, about=record.report, secrets=secrets)
    report = await asyncio.to_thread(mask.over, record.report)
    size = diffs.WHOLE if is_whole else diffs.TO_SEND
    if report.candidates:
        shown = [await _diff_of(store, store.find(c.id), mask, size) for c in record.report.candidates]
        change = sections.race(list(zip(report.candidates, shown, strict=True)))
    else:
        change = tag("section#diff", tag("h2", "Diff"), await _diff_of(store, record, mask, size))
    on_it = store.on_branch(record.report.branch) if is_whole and record.report.branch else []
    before = [*dropwhile(lambda each: each.report.id != record.report.id, on_it)][1:]
    standing = [r for r in before if r.report.changed_files and not (r.report.undone or r.report.applied)]
    return Views(
        earlier=[(mask.over(each.report), await _diff_of(store, each, mask, size)) for each in standing],
        title=f"{outcome_in_full(report)}: {one_line(report.prompt, 80)}",
        summary=sections.summary(report),
        timeline=sections.timeline(report),
        change=change,
        is_a_race=bool(report.candidates),
    )


async def page_of(store: TaskStore, record: Record, *, secrets: Iterable[str] = ()) -> bytes:
    views = await views_of(store, record, secrets=secrets, is_whole=False)
    return _document(views.title, tag("main", views.summary, views.timeline, views.change)).encode()


async def page_of_session(store: TaskStore, record: Record, *, secrets: Iterable[str] = ()) -> bytes:
    whole = await account_of(store, record)
    reports = (whole.report, *whole.shown[-session.MOST_TASKS :])
    mask = await asyncio.to_thread(Mask, about=reports, secrets=secrets)
    report, *latest = await asyncio.to_thread(mask.over, reports)
    diff = await _drawn(
        patch_of_session(store, record), whole.report, f"--whole {report.id}", mask, diffs.TO_SEND
    )
    change = tag("section#diff", tag("h2", "Diff"), diff)
    body = tag("main", session.summary(whole, report), session.timeline(whole, latest), change)
    return _document(f"{whole_outcome(report)}: {one_line(report.prompt, 80)}", body).encode()


async def _diff_of(store: TaskStore, record: Record | None, mask: Mask, size: diffs.DiffSize) -> Html:
    if record is None:
        return tag("p.note", "This task's record is gone.")
    return await _drawn(changes.patch_of(store, record), record.report, record.report.id, mask, size)


async def _drawn(
    reading: Awaitable[changes.Patch], report: Report, arguments: str, mask: Mask, size: diffs.DiffSize
) -> Html:
    """`arguments` are those with which `longrein tasks diff` prints it."""
    try:
        patch = await reading
    except (LongreinError, OSError) as error:
        files = report.changed_files
        named = f" It changed {counted(len(files), 'file')}: {listing(files, 50)}." if files else ""
        return tag(
            "p.note", mask.over((error.cause if isinstance(error, LongreinError) else str(error), named))
        )
    # An earlier attempt's evidence is of other lines.
    marks = marks_of(None if changes.is_open(report) else report.verification, report.review)
    drawn = await asyncio.to_thread(diffs.render, patch.data, marks, arguments, mask, size)
    notes = [tag("p.note", mask.over(each.message)) for each in patch.notices if each not in report.notices]
    return tag("div", notes, drawn) if notes else drawn


def style_sheet() -> str:
    return resources.files(__name__).joinpath("style.css").read_text(encoding="utf-8")


def _document(title: str, body: Html) -> str:
    style = style_sheet()
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{tag('title', title)}\n<style>{style}</style></head>\n<body>{body}</body></html>\n"
    )

"""Task records as a source of memory, and the sources that a user's memory is filled from."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path

from longrein._core.text import listing, one_line, shorten
from longrein._tasks.model.report import Report
from longrein._tasks.store.database import State
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.views.phrases import outcome_in_full
from longrein.memory import Definition, Evidence, Item, Page, PageRequest, Source, is_sensitive, sanitize
from longrein.memory._internal import BY_DEFAULT, choose_sources, recall, worktrees

_TEXT_READ = 100_000
_TEXT_LIMIT = 2000


def user_sources(state: Path, configured: Sequence[str], *, only: Sequence[str] = ()) -> list[Source]:
    return choose_sources(only or [*BY_DEFAULT, "tasks", *configured], also=[TaskSource(state)])


class TaskSource:
    definition = Definition(
        id="tasks",
        label="Tasks",
        description="What longrein's tasks were asked and answered, and the lessons of their fix rounds.",
        privacy="private",
        modes=("incremental",),  # A snapshot would lack the tasks of a worktree that is gone.
        cursor="event-id",
        metadata={
            "agent": "Which agent worked.",
            "verdict": "What verification made of the change.",
            recall.GIVEN_UP: "Set if the change was not wanted: undone, discarded, or lost in a race.",
        },
        transformations={
            "redaction": "Secrets are removed, and sensitive files left out.",
            "truncation": f"A prompt and an answer keep {_TEXT_LIMIT:,} characters each.",
        },
    )

    def __init__(self, state: Path) -> None:
        self._state = state

    async def read(self, request: PageRequest) -> AsyncIterator[Page]:
        projects, last = worktrees(request.project), int(request.cursor or 0)
        with State(self._state) as state:
            store = TaskStore(state)
            while saved := store.saved_after(last, projects, limit=max(request.limit // 4, 1)):
                last = max(saved)
                latest = {item.id: item for item in _items_of(store, saved)}
                items = sorted(latest.values(), key=lambda item: item.cursor)
                for start in range(0, len(items) or 1, request.limit):
                    is_last = start + request.limit >= len(items)
                    new = [i for i in items[start : start + request.limit] if not request.stored.holds(i)]
                    yield Page(items=new, cursor=str(last) if is_last else None)


def _items_of(store: TaskStore, saved: Mapping[int, Record]) -> Iterator[Item]:
    for revision, record in saved.items():
        yield from _items(record, revision)
        # Only the record of a race's best task tells that the others lost.
        others = (store.find(other.id) for other in record.report.candidates if other.id != record.report.id)
        for other in filter(None, others):
            yield from _items(other, revision, lost=True)


def _items(record: Record, revision: int, *, lost: bool = False) -> Iterator[Item]:
    report, given_up = record.report, _given_up(record, lost=lost)
    if not record.remembered or report.status == "running" or not (report.text or report.changed_files):
        return

    def item(suffix: str, kind: str, title: str, text: str, files: Sequence[str]) -> Item:
        return Item(
            id=report.id + suffix,
            kind=kind,
            title=one_line(title, 120),
            text=text,
            files=files,
            occurred_at=report.started_at,
            evidence=(Evidence(kind="task", reference=report.id),),
            metadata={"agent": report.agent, "verdict": report.verdict}
            | ({recall.GIVEN_UP: given_up} if given_up else {}),
            cursor=f"{revision:012}",
        )

    files = [path for path in report.changed_files if not is_sensitive(path)]
    parts = [prompt := _brief(report.prompt)]
    if files:  # Before the agent's own account, which may claim more.
        parts.append(f"Changed {listing(files, 12)}: {outcome_in_full(report)}{_fate(report, given_up)}.")
    answers = dict.fromkeys(a.text for a in (*report.attempts[:1], *report.attempts[-1:]) if a.text.strip())
    parts += (f"{report.agent}: {_brief(answer)}" for answer in answers)
    yield item("", "task", prompt, "\n\n".join(parts), files)
    for number, lesson in enumerate(record.lessons, 1):
        failures = "".join(f"{name} failed:\n{message}\n\n" for name, message in lesson.failures.items())
        text = f"{failures}{recall.BEFORE_THE_FIX}\n{lesson.fix}"
        yield item(
            f"/lesson-{number}", "lesson", f"What fixed {listing([*lesson.failures], 2)}", text, lesson.files
        )


def _given_up(record: Record, *, lost: bool) -> str | None:
    if record.report.undone:
        return "undone"
    if record.report.applied:
        return None
    return "discarded" if record.discarded else "lost" if lost else None


def _fate(report: Report, given_up: str | None) -> str:
    if given_up:
        return ", in a race that it lost" if given_up == "lost" else f", and {given_up} since"
    return f", on the branch {report.branch} and not applied" if report.branch and not report.applied else ""


def _brief(text: str) -> str:
    whole = sanitize(text[:_TEXT_READ]).strip()
    return shorten(whole, _TEXT_LIMIT) if len(text) <= _TEXT_READ else whole[:_TEXT_LIMIT]

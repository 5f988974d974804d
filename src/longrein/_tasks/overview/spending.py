"""What tasks have cost, and how often each agent was right at once."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from longrein._core.text import counted
from longrein._tasks.store.queue import TaskQueue
from longrein._tasks.store.records import TaskStore
from longrein._tasks.views.phrases import in_cents

_OF_THE_QUEUE = 10_000
_STARTED_AT = "json_extract(record, '$.report.started_at')"
_FIELDS = (
    *("started_at", "project", "agent", "usage.input_tokens", "usage.output_tokens", "usage.cost_usd"),
    *("attempts[0].agent", "attempts[0].verification.verdict"),
)


class _Spent(NamedTuple):
    started_at: str
    project: str
    agent: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    first_agent: str | None
    first_verdict: str | None


@dataclass(frozen=True, kw_only=True)
class Totals:
    name: str
    tasks: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """Of the tasks whose cost is known. None if there are only others."""
    unknown_cost: int
    """How many others there are."""
    first_attempts: int
    """Those with a change that passed or failed. The others say nothing about the agent."""
    first_passes: int

    @property
    def cost(self) -> str:
        if self.cost_usd is None:
            return "unknown"
        return in_cents(self.cost_usd) + f" + {counted(self.unknown_cost, 'task')} unknown" * bool(
            self.unknown_cost
        )

    @property
    def first_pass_rate(self) -> str:
        if not self.first_attempts:
            return "none yet"
        return f"{self.first_passes / self.first_attempts:.0%} ({self.first_passes} of {self.first_attempts})"


@dataclass(frozen=True, kw_only=True)
class Spending:
    total: Totals
    days: tuple[Totals, ...]
    """Every one, oldest first, by this machine's clock."""
    projects: tuple[Totals, ...]
    agents: tuple[Totals, ...]


async def spending_in(store: TaskStore, queue: TaskQueue | None, days: int) -> Spending:
    dates = [date.today() - timedelta(days=back) for back in reversed(range(days))]
    since = f"{datetime.combine(dates[0], time()).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    paths = ", ".join(f"'$.report.{name}'" for name in _FIELDS)
    query = f"SELECT id, json_extract(record, {paths}) FROM tasks WHERE {_STARTED_AT} >= ?"
    found = {name: _Spent(*json.loads(values)) for name, values in store.state.execute(query, since)}
    for report in await queue.jobs.reports("", _OF_THE_QUEUE) if queue else ():
        if report.id not in found and report.attempts and report.started_at >= since:  # It ran on a worker.
            usage, first = report.usage, report.attempts[0]
            spent = (usage.input_tokens, usage.output_tokens, usage.cost_usd)
            verdict = first.verification.verdict if first.verification else None
            found[report.id] = _Spent(
                report.started_at, report.project, report.agent, *spent, first.agent, verdict
            )
    tasks = [each for each in found.values() if each.first_agent or each.input_tokens or each.cost_usd]
    by_day = _grouped(tasks, lambda each: str(datetime.fromisoformat(each.started_at).astimezone().date()))
    # After a fallback, the first attempt was another agent's.
    by_agent, by_first = (
        _grouped(tasks, lambda e: e.agent or ""),
        _grouped(tasks, lambda e: e.first_agent or e.agent or ""),
    )
    return Spending(
        total=_totals("Total", tasks, tasks),
        days=tuple(_totals(str(day), by_day[str(day)], by_day[str(day)]) for day in dates),
        projects=tuple(
            _totals(name, its, its) for name, its in sorted(_grouped(tasks, lambda e: e.project).items())
        ),
        agents=tuple(
            _totals(name, by_agent[name], by_first[name]) for name in sorted({*by_agent, *by_first})
        ),
    )


def _grouped(tasks: Sequence[_Spent], key: Callable[[_Spent], str]) -> defaultdict[str, list[_Spent]]:
    groups = defaultdict(list)
    for task in tasks:
        groups[key(task)].append(task)
    return groups


def _totals(name: str, tasks: Sequence[_Spent], begun: Sequence[_Spent]) -> Totals:
    known = [task.cost_usd for task in tasks if task.cost_usd is not None]
    verdicts = [task.first_verdict for task in begun]
    return Totals(
        name=name,
        tasks=len(tasks),
        input_tokens=sum(task.input_tokens or 0 for task in tasks),
        output_tokens=sum(task.output_tokens or 0 for task in tasks),
        cost_usd=round(sum(known), 6) if known or not tasks else None,
        unknown_cost=len(tasks) - len(known),
        first_attempts=verdicts.count("passed") + verdicts.count("failed"),
        first_passes=verdicts.count("passed"),
    )

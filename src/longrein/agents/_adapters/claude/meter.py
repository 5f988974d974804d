"""What Claude Code spends: an estimate after each request, which the turn's result then replaces."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from longrein._core.tables import table, tables
from longrein._core.values import Usage
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record

AskCost = Callable[[], Awaitable[str]]
"""Gives the session's cost so far, in words."""


class ClaudeMeter:
    def __init__(self, host: SessionHost, *, resumed: bool) -> None:
        self._host = host
        self._total_cost = None if resumed else 0.0
        self._cost_before: float | None = None
        self._messages: dict[str, dict[str, Any]] = {}
        """The counts of each of this turn's messages. They come several times, and grow."""
        self._streaming: dict[str, str] = {}
        self._told = Usage()

    async def begin_turn(self, ask: AskCost) -> None:
        """A resumed session's total starts above zero."""
        self._cost_before = _dollars(await ask()) if self._total_cost is None else self._total_cost

    def read(self, record: Record) -> bool:
        """Whether a request has ended, and there is something to `report`."""
        speaker = str(record.get("parent_tool_use_id"))
        match record:
            case {"event": {"type": "message_start", "message": {"id": str(name), "usage": dict(counts)}}}:
                self._streaming[speaker] = name
                self._count(name, counts)
            case {"event": {"type": "message_delta", "usage": dict(counts)} as event}:
                if speaker in self._streaming:
                    self._count(self._streaming[speaker], counts)
                    return table(dict(event), "delta").get("stop_reason") != "end_turn"
            case {"type": "assistant", "message": {"id": str(name), "usage": dict(counts)}}:
                if name != self._streaming.get(speaker) and "error" not in record:  # As a subagent's.
                    self._count(name, counts)
                    return True
        return False

    async def report(self, ask: AskCost) -> None:
        now, before = _dollars(await ask()), self._cost_before
        if self._messages:  # Otherwise the result has come meanwhile.
            cost = Usage(cost_usd=None if now is None or before is None else max(now - before, 0))
            self._tell(sum(map(_tokens, self._messages.values()), cost), last=False)

    def finish(self, result: Record) -> None:
        self._tell(self._usage(result), last=True)
        self._messages, self._streaming, self._told = {}, {}, Usage()

    def _count(self, name: str, counts: Record) -> None:
        self._messages.setdefault(name, {}).update({key: count for key, count in counts.items() if count})

    def _tell(self, total: Usage, *, last: bool) -> None:
        total = Usage(  # A figure that is missing does not take back the one before.
            input_tokens=self._told.input_tokens if total.input_tokens is None else total.input_tokens,
            output_tokens=self._told.output_tokens if total.output_tokens is None else total.output_tokens,
            cost_usd=self._told.cost_usd if total.cost_usd is None else total.cost_usd,
        )
        self._host.spend(total - self._told, last=last)
        self._told = total

    def _usage(self, result: Record) -> Usage:
        before, self._total_cost = self._total_cost, number(result.get("total_cost_usd"))
        if "model_usage_since_last_result" in result:  # Unlike `usage`, it counts subagents.
            models = tables(list(table(result, "model_usage_since_last_result").values()))
            return sum(map(_model_usage, models), Usage())
        cost = None if before is None or self._total_cost is None else self._total_cost - before
        return _tokens(table(result, "usage")) + Usage(cost_usd=cost)


def number(value: object) -> float | None:
    return value if isinstance(value, int | float) else None


def _dollars(text: str) -> float | None:
    found = re.search(r"cost: +\$(\d+\.\d+)", text)
    return float(found[1]) if found else None


def _tokens(usage: Mapping[str, Any]) -> Usage:
    return Usage(
        input_tokens=_sum(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
        output_tokens=_sum(usage, "output_tokens"),
    )


def _model_usage(usage: Mapping[str, Any]) -> Usage:
    return Usage(
        input_tokens=_sum(usage, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
        output_tokens=_sum(usage, "outputTokens"),
        cost_usd=number(usage.get("costUSD")),
    )


def _sum(usage: Mapping[str, Any], *keys: str) -> int | None:
    counts = [usage[key] for key in keys if isinstance(usage.get(key), int)]
    return sum(counts) if counts else None

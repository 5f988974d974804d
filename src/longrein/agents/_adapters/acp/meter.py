"""What an ACP agent spends. Most figures are totals of the whole session, and a turn gets the difference."""

import math
from dataclasses import replace

from longrein._core.values import Usage
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._session.host import SessionHost
from longrein.agents._session.ledger import LedgerEntry
from longrein.agents._transport.wire import Record


class AcpMeter:
    def __init__(self, host: SessionHost, launch: AcpLaunch, session_id: str, *, opening_cost: float | None):
        """`opening_cost` is what the session had cost when it was opened, if that is known."""
        self._host = host
        self._launch = launch
        self._session_id = session_id
        self._entry = LedgerEntry(host.options.state, host.agent, session_id)
        self._kept_cost = self._entry.cost
        cost = self._kept_cost if opening_cost is None else opening_cost
        self._totals = launch.session_usage(session_id) or Usage(cost_usd=cost)

    def see(self, update: Record) -> None:
        cost = cost_in(update)
        if not cost and update.get("sessionUpdate") != "tool_call":
            return
        if totals := self._launch.session_usage(self._session_id):
            if totals.input_tokens and totals != self._totals:
                self._spend_up_to(totals, last=False)
        elif cost:
            if cost < (self._totals.cost_usd or 0):  # It counts from zero again, as in a new process.
                self._totals = replace(self._totals, cost_usd=None)
            self._spend_up_to(replace(self._totals, cost_usd=cost), last=False)

    def finish(self, unseen: Usage | None) -> None:
        """`unseen` is what came with the turn's end alone."""
        if totals := self._launch.session_usage(self._session_id):
            self._spend_up_to(totals, last=True)
            return
        if unseen:
            self._host.spend(unseen, last=True)
        if self._host.resumable and (cost := self._totals.cost_usd) and cost != self._kept_cost:
            self._entry.record(self._host.cwd, {"cost_usd": cost})
            self._kept_cost = cost

    def _spend_up_to(self, totals: Usage, *, last: bool) -> None:
        self._host.spend(totals - self._totals, last=last)
        self._totals = totals


def cost_in(update: Record) -> float | None:
    """The session's cost so far. The update's `used` is how full the context is, and no spending."""
    match update:
        case {
            "sessionUpdate": "usage_update",
            "cost": {"amount": int(total) | float(total), "currency": "USD"},
        }:
            return total if 0 <= total < math.inf else None
    return None

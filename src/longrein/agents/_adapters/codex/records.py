"""Codex's notifications, translated. One that matches nothing yields nothing."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

from longrein._core.tables import table, tables
from longrein._core.text import shorten
from longrein._core.values import Usage
from longrein.agents._access.policy import Action
from longrein.agents._access.shell import unwrap
from longrein.agents._adapters.codex.login import LOGIN_REMEDY
from longrein.agents._model.contract import AgentError
from longrein.agents._model.events import TextDelta, ToolCompleted, ToolStarted
from longrein.agents._model.failures import request_failed
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record

_BLOCKED = "Operation not permitted" if sys.platform == "darwin" else "Read-only file system"
_LIMITS = ("usageLimit", "rateLimit", "apiKeySpendLimit", "projectSpendLimit", "organizationSpendLimit")
_STATUS_OF = {
    "badRequest": 400,
    "unauthorized": 401,
    "modelNotFound": 404,
    **{f"{limit}Exceeded": 429 for limit in _LIMITS},
    "internalServerError": 500,
    "serverOverloaded": 503,
}


class CodexTranslator:
    def __init__(self, host: SessionHost) -> None:
        self.thread_id: str | None = None
        self.open_items: dict[str, Record] = {}
        """An approval request names only its item, so items are kept until they complete."""
        self._host = host
        self._totals: dict[str, object] = {}
        self.begin_turn()

    def begin_turn(self) -> None:
        self.open_items.clear()
        self._turns: set[str] = set()
        self._speaking: str | None = None
        self._retries = 0

    def read(self, method: str, params: Record) -> None:
        ours = params.get("threadId") == self.thread_id  # Subagents have threads of their own.
        match method, params:
            case "item/agentMessage/delta", {"delta": str(text), "itemId": str(item_id)} if ours:
                self._say(item_id, text)
            case "turn/started", {"turn": {"id": str(turn_id)}}:
                self._turns.add(turn_id)
            case "item/started", {"item": {"id": str(item_id)} as item}:
                self._start(item_id, dict(item))
            case "item/completed", {"item": {"type": "agentMessage", "id": str(item_id), "text": str(text)}}:
                if ours and item_id != self._speaking:
                    self._say(item_id, text)
            case "item/completed", {"item": {"id": str(item_id)} as item}:
                self._complete(item_id, dict(item))
            case "thread/tokenUsage/updated", {"turnId": str(turn_id)} if turn_id in self._turns:
                self._count(str(params.get("threadId")), table(params, "tokenUsage"))
            case "account/rateLimits/updated", {"rateLimits": dict(limits)}:
                for window in tables([limits.get("primary"), limits.get("secondary")]):
                    if (window.get("usedPercent") or 0) >= 100 and isinstance(
                        when := window.get("resetsAt"), int
                    ):
                        self._host.limit_reached(when)
            case "error", {"willRetry": True, "error": dict(error)}:
                self._retries += 1
                self._speaking = None
                self._host.retrying(failure(error), attempt=self._retries)

    def _say(self, item_id: str, text: str) -> None:
        gap = "" if self._speaking in (None, item_id) else "\n\n"
        self._speaking = item_id
        self._host.emit(TextDelta(text=gap + text))

    def _start(self, item_id: str, item: Record) -> None:
        arguments: Record
        match item:
            case {"type": "commandExecution", "command": str(command)}:
                name, summary, arguments = "shell", unwrap(command), {"command": unwrap(command)}
            case {"type": "fileChange"}:
                files = [self._host.shown(path) for path in paths_of(item)]
                for path in paths_of(item):  # Within its sandbox, Codex does not ask.
                    self._host.about_to_edit(path, is_held_back=False)
                name, summary, arguments = "edit", ", ".join(files), {"paths": files}
            case {"type": "mcpToolCall", "server": str(server), "tool": str(tool)}:
                name, summary, arguments = f"mcp__{server}__{tool}", "", table(item, "arguments")
            case {"type": "webSearch" | "imageView" | "collabAgentToolCall" | "sleep" as name}:
                summary, arguments = str(item.get("query") or item.get("path") or item.get("tool") or ""), {}
            case _:
                return
        self.open_items[item_id] = item
        self._speaking = None
        self._host.emit(ToolStarted(id=item_id, name=name, summary=summary, input=arguments))

    def _complete(self, item_id: str, item: Record) -> None:
        if self.open_items.pop(item_id, None) is None:
            return
        ok = item.get("status", "completed") == "completed" and not item.get("exitCode")
        for path in paths_of(item) if ok else ():
            self._host.changed(path)
        output = item.get("aggregatedOutput") or item.get("error") or item.get("result") or ""
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        complained = re.search(rf"(?m)(?:: |] ){_BLOCKED}(?:$|: )", text) or (not ok and _BLOCKED in text)
        if complained and self._host.options.access != "full":
            # Codex offers to retry only a command that was blocked in its first moments.
            self._host.blocked(Action(kind="command", tool="shell", command=unwrap(str(item.get("command")))))
        self._host.emit(ToolCompleted(id=item_id, ok=ok, output=shorten(text, 4000)))

    def _count(self, thread_id: str, usage: Record) -> None:
        """`last` is one request's, and comes again unchanged with news of rate limits."""
        if self._totals.get(thread_id) == usage.get("total"):
            return
        self._totals[thread_id] = usage.get("total")
        self._retries = 0
        match usage:
            case {"last": {"inputTokens": int(read), "outputTokens": int(written)}}:
                self._host.spend(Usage(input_tokens=read, output_tokens=written))


def paths_of(item: Mapping[str, Any]) -> list[str]:
    """Every path that a patch touches, the target of a move included."""
    changes = tables(item.get("changes"))
    paths = [path for c in changes for path in (c.get("path"), table(c, "kind").get("move_path"))]
    return [path for path in paths if isinstance(path, str)]


def failure(error: Mapping[str, Any]) -> AgentError:
    info = error.get("codexErrorInfo")
    if info == "contextWindowExceeded":
        cause = "The session no longer fits the context window of codex's model."
        return AgentError(cause, "Start a new session.")
    status = _STATUS_OF.get(str(info))
    for detail in tables(list(table(info).values())):
        status = detail["httpStatusCode"] if isinstance(detail.get("httpStatusCode"), int) else status
    said = str(error.get("additionalDetails") or error.get("message") or "")
    return request_failed("codex", status=status, detail=said, login_remedy=LOGIN_REMEDY)

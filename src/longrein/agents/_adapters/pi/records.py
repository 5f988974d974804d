"""Pi's events and tool calls, translated. An event that matches nothing yields nothing."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from longrein._core.tables import table, tables
from longrein._core.text import shorten
from longrein._core.values import Usage
from longrein.agents._access.paths import glob_reach, resolve, shown
from longrein.agents._access.policy import Action
from longrein.agents._access.tools import new_text_in
from longrein.agents._adapters.pi.launch import LOGIN_REMEDY
from longrein.agents._model.contract import AgentError
from longrein.agents._model.events import TextDelta, ToolCompleted, ToolStarted
from longrein.agents._model.failures import request_failed, status_in
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record


class PiTranslator:
    def __init__(self, host: SessionHost) -> None:
        self.error: AgentError | None = None
        """The last message's failure. Pi tells of it nowhere else, and may yet retry."""
        self._host = host
        self._edits: dict[str, Path] = {}

    def read(self, record: Record) -> None:
        host = self._host
        match record:
            case {
                "type": "message_update",
                "assistantMessageEvent": {"type": "text_delta", "delta": str(text)},
            }:
                host.emit(TextDelta(text=text))
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                host.spend(_usage(table(dict(message), "usage")))
                self.error = _failure(message)
            case {"type": "auto_retry_start", "attempt": int(attempt), "delayMs": int(delay) | float(delay)}:
                error = _request_failed(str(record.get("errorMessage", "")))
                host.retrying(error, attempt=attempt, delay_seconds=delay / 1000)
            case {"type": "tool_execution_start", "toolCallId": str(call_id), "toolName": str(name)}:
                arguments = table(record, "args")
                action = action_for(name, arguments, host.cwd)
                if action.kind == "edit":
                    self._edits[call_id] = action.paths[0]
                files = ", ".join(shown(path, host.options.project) for path in action.paths)
                summary = str(action.command or arguments.get("pattern") or files)
                host.emit(ToolStarted(id=call_id, name=name, summary=summary, input=arguments))
            case {"type": "tool_execution_end", "toolCallId": str(call_id)}:
                ok = not record.get("isError")
                if (file := self._edits.pop(call_id, None)) and ok:
                    host.changed(file)
                output = "\n".join(
                    str(part.get("text", "")) for part in tables(table(record, "result").get("content"))
                )
                host.emit(ToolCompleted(id=call_id, ok=ok, output=shorten(output, 4000)))


def action_for(tool: str, arguments: Mapping[str, Any], cwd: Path) -> Action:
    if tool == "bash":
        return Action(kind="command", tool=tool, command=str(arguments.get("command", "")), cwd=cwd)
    if tool not in ("read", "grep", "find", "ls", "edit", "write"):
        return Action(kind="tool", tool=tool, detail=json.dumps(arguments, ensure_ascii=False))
    path = resolve(_as_pi_reads(str(arguments.get("path") or ".")), cwd)
    if tool == "find":
        path = resolve(glob_reach(str(arguments.get("pattern", ""))), path)
    if tool in ("edit", "write"):
        return Action(kind="edit", tool=tool, paths=(path,), detail=new_text_in(arguments))
    return Action(kind="read", tool=tool, paths=(path,))


def _as_pi_reads(path: str) -> str:
    path = re.sub("[\u00a0\u2000-\u200a\u202f\u205f\u3000]", " ", path).removeprefix("@")
    return (
        unquote(urlsplit(path.replace("[", "%5B").replace("]", "%5D")).path)
        if path.startswith("file://")
        else path
    )


def _failure(message: Mapping[object, object]) -> AgentError | None:
    match message.get("stopReason"):
        case "error" | "aborted":
            return _request_failed(str(message.get("errorMessage", "")))
        case "length":
            return AgentError("pi stopped early: it reached its limit of tokens.", "Continue the session.")
    return None


def _request_failed(detail: str) -> AgentError:
    return request_failed("pi", status=status_in(detail), detail=detail, login_remedy=LOGIN_REMEDY)


def _usage(counts: Record) -> Usage:
    match counts:
        case {
            "input": int(fresh),
            "cacheRead": int(cached),
            "cacheWrite": int(stored),
            "output": int(written),
        }:
            cost = table(counts, "cost").get("total")
            # Pi gives 0 for a model whose price it does not know.
            known = cost if cost and isinstance(cost, int | float) else None
            return Usage(input_tokens=fresh + cached + stored, output_tokens=written, cost_usd=known)
    return Usage()

"""Copilot's records, put into the protocol's usual terms."""

import re
from collections.abc import Iterator

from longrein._core.tables import table, tables
from longrein.agents._model.failures import request_failed, status_in
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record

# Its own messages come as the model's words do, each in one piece.
_CHATTER = r"Info: (?:Operation cancelled by user$|Disabled tools: |Unknown tool name in the tool |/[^\n]*$)"
_RETRY = r"Info: ([^\n]*?)\.? Retrying\.\.\.$"
_FAILURE = "Error: "
_COUNTS = ("inputTokens", "outputTokens")
_NAMES_BY_TITLE = {"Searching": "grep", "Finding": "glob", "Creating": "write", "apply_patch": "patch"}
_NAMES_BY_KIND = {"execute": "bash", "read": "read", "edit": "edit", "fetch": "webfetch"}


class CopilotRecords:
    def __init__(self, host: SessionHost, login_remedy: str) -> None:
        self._host = host
        self._login_remedy = login_remedy
        self._unasked: dict[str, Record] = {}
        """Calls that are held back: their kind is Copilot's guess from a tool's name, until it asks."""
        self._suspect: Record | None = None
        """Words that tell of a failure, if nothing follows them."""
        self._retries = 0
        self._totals = dict.fromkeys(_COUNTS, 0)

    def standardize(self, record: Record) -> Iterator[Record]:
        match record:
            case {"method": "session/request_permission", "params": {"toolCall": dict(asked)} as params}:
                yield {**record, "params": {**params, "toolCall": self._asked(asked)}}
            case {"method": "session/update", "params": {"update": dict(update)}}:
                yield from self._updated(record, update)
            case {"result": {"stopReason": _} as result}:
                yield self._ended(record, result)
            case {"result": _} | {"error": _}:
                self._suspect = None  # Part of a replayed history.
                yield record
            case _:
                yield record

    def _updated(self, record: Record, update: Record) -> Iterator[Record]:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                if retry := re.match(_RETRY, text):
                    self._retrying(retry[1])
                elif not re.match(_CHATTER, text):
                    yield from self._going_on()
                    if text.startswith(_FAILURE):
                        self._suspect = record
                    else:
                        yield record
            case {"sessionUpdate": "tool_call", "toolCallId": str(call_id)}:
                yield from self._going_on()
                self._unasked[call_id] = update
            case {"sessionUpdate": "tool_call_update", "toolCallId": str(call_id)}:
                call = _described(self._unasked.pop(call_id)) if call_id in self._unasked else {}
                exits = [part.get("exitCode") for part in tables(table(update, "rawOutput").get("contents"))]
                ending = {"status": "failed"} if any(exits) else {}
                yield {**record, "params": {**record["params"], "update": {**call, **update, **ending}}}
            case _:
                yield record

    def _going_on(self) -> Iterator[Record]:
        self._retries = 0
        if self._suspect:
            yield self._suspect
        self._suspect = None

    def _retrying(self, detail: str) -> None:
        self._retries += 1
        error = request_failed(
            "copilot", status=status_in(detail), detail=detail, login_remedy=self._login_remedy
        )
        self._host.retrying(error, attempt=self._retries)

    def _asked(self, asked: Record) -> Record:
        call_id = str(asked.get("toolCallId"))
        call = self._unasked.pop(call_id, None)
        if asked.get("kind") == "other":
            # An MCP tool, whatever it resembles. Under an id in use it would keep the kind of that call.
            return _mcp_call(asked, call or {}) | {"toolCallId": call_id if call else f"{call_id}-tool"}
        if call is None:
            return _described(asked)
        places = [*tables(call.get("locations")), *tables(asked.get("locations"))]
        # Leave to reach a path comes first, and says nothing of what is done there.
        is_about_a_path = asked.get("kind") == "read" or asked.get("kind") == call.get("kind")
        return _described(call if is_about_a_path else asked) | {"locations": places}

    def _ended(self, record: Record, result: Record) -> Record:
        suspect, self._suspect, self._retries = self._suspect, None, 0
        self._unasked.clear()
        if suspect:
            detail = table(suspect, "params", "update", "content")["text"].removeprefix(_FAILURE)
            # What the turn spent before it failed counts towards the next.
            return {"id": record.get("id"), "error": {"code": status_in(detail) or 0, "message": detail}}
        totals = {key: count for key in _COUNTS if isinstance(count := table(result, "usage").get(key), int)}
        usage = {key: max(count - self._totals[key], 0) for key, count in totals.items()}
        self._totals |= totals  # They count from the start of the process.
        return {**record, "result": {**result, "usage": usage}}


def _described(call: Record) -> Record:
    """A title may be the model's own words, so it never names a tool whose kind does not agree."""
    kind, title, given = str(call.get("kind")), str(call.get("title")), call.get("rawInput")
    name = _NAMES_BY_KIND.get(kind, "skill" if title.startswith("Using skill") else "")
    if kind == "execute":  # It runs where Copilot started, whichever folder the model adds.
        given = {key: value for key, value in table(given).items() if key == "command"}
    elif kind in ("read", "edit"):
        name = _NAMES_BY_TITLE.get(title.partition(" ")[0], name)
        given = {"patchText": given} if isinstance(given, str) else given  # Only this has a move's source.
    named = {"_meta": {"toolName": name}} if name else {}
    return {**call, "sessionUpdate": "tool_call_update", "rawInput": given, **named}


def _mcp_call(asked: Record, call: Record) -> Record:
    """The request has the tool's name, and the call SERVER-TOOL unless the model gave a description."""
    tool, title = str(asked.get("title")), str(call.get("title"))
    if title.endswith(f"-{tool}") and title not in table(asked, "rawInput").values():
        return {**asked, "title": title, "_meta": {"toolName": title}}
    return asked

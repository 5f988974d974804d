"""Claude Code's records, translated. A record that matches nothing yields nothing."""

from longrein._core.tables import tables
from longrein._core.text import one_line, shorten
from longrein.agents._adapters.claude import tools
from longrein.agents._adapters.claude.login import LOGIN_REMEDY
from longrein.agents._adapters.claude.meter import number
from longrein.agents._model.contract import AgentError, SessionLostError
from longrein.agents._model.events import TextDelta, ToolCompleted, ToolStarted
from longrein.agents._model.failures import not_logged_in, request_failed
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record

_LOST = ("No conversation found", "--resume requires a valid session", "Failed to resume session")
_STATUS_OF = {"authentication_failed": 401, "rate_limit": 429}


class ClaudeTranslator:
    def __init__(self, host: SessionHost) -> None:
        self.billing: str | None = None
        self._host = host
        self._announced: str | None = None
        self._edits: dict[str, str] = {}
        self._streamed = False
        self._after_text = False
        self._api_error: str | None = None

    def read(self, record: Record) -> None:
        host = self._host
        from_subagent = record.get("parent_tool_use_id") is not None
        match record:
            case {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": str(text)}}}:
                if not from_subagent:
                    self._say(text)
                    self._streamed = True
            case {"type": "system", "subtype": "init", "session_id": str(session_id)}:
                if session_id != self._announced:  # It is repeated every turn.
                    self._announced = session_id
                    model = record.get("model")
                    host.started(
                        session_id, model=model if isinstance(model, str) else None, billing=self.billing
                    )
            case {"type": "system", "subtype": "api_retry", "attempt": int(attempt)}:
                delay = number(record.get("retry_delay_ms"))
                error = _request_failed(record.get("error_status"), record.get("error"), "")
                host.retrying(error, attempt=attempt, delay_seconds=delay and delay / 1000)
            case {"rate_limit_info": {"status": "rejected", "resetsAt": int(when) | float(when)}}:
                host.limit_reached(when)
            case {"type": "assistant", "error": str(error_name)}:
                self._api_error = error_name
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                for block in tables(blocks):
                    self._read_block(block, spoken=record["type"] == "assistant" and not from_subagent)

    def finish(self, result: Record) -> AgentError | None:
        """The failure of the turn that this `result` record ends."""
        error_name, self._api_error = self._api_error, None
        self._streamed = self._after_text = False
        if not result.get("is_error"):  # The subtype says "success" even for a failed request.
            return None
        errors = result.get("errors")
        text = str(result.get("result") or " ".join(map(str, errors if isinstance(errors, list) else ())))
        if any(sign in text for sign in _LOST):
            return SessionLostError(one_line(text))
        if result.get("api_error") == "no_credential" or text.startswith("Not logged in"):
            return not_logged_in("claude", LOGIN_REMEDY)
        if error_name or result.get("api_error_status"):
            return _request_failed(result.get("api_error_status"), error_name, text)
        return AgentError(f"claude stopped: {one_line(text, 400) or result.get('subtype')}")

    def _read_block(self, block: Record, *, spoken: bool) -> None:
        host = self._host
        match block:
            case {"type": "text", "text": str(text)} if spoken:
                if not self._streamed:  # After a broken stream Claude asks again without streaming.
                    self._say(text)
                self._streamed, self._after_text = False, True
            case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": dict(arguments)}:
                self._streamed = self._after_text = False
                file = tools.file_of(arguments)
                if name in tools.EDIT_TOOLS:
                    self._edits[call_id] = file
                summary = host.shown(file) if file else tools.summary(arguments)
                host.emit(ToolStarted(id=call_id, name=name, summary=summary, input=arguments))
            case {"type": "tool_result", "tool_use_id": str(call_id)}:
                ok = not block.get("is_error")
                if (edited := self._edits.pop(call_id, None)) and ok:
                    host.changed(edited)
                output = _text(block.get("content"))
                if not ok:
                    output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
                host.emit(ToolCompleted(id=call_id, ok=ok, output=shorten(output, 4000)))

    def _say(self, text: str) -> None:
        self._host.emit(TextDelta(text=f"\n\n{text}" if self._after_text else text))
        self._after_text = False


def _request_failed(status: object, error_name: object, detail: str) -> AgentError:
    code = status if isinstance(status, int) else _STATUS_OF.get(str(error_name))
    detail = detail or ("" if code else "no connection")
    return request_failed("claude", status=code, detail=detail, login_remedy=LOGIN_REMEDY)


def _text(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(str(p.get("text", "")) for p in tables(content))

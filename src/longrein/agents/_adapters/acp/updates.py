"""An ACP agent's session updates, translated. One that matches nothing yields nothing."""

import re

from longrein._core.tables import table
from longrein._core.text import shorten
from longrein._core.values import Usage
from longrein.agents._access.paths import resolve, shown
from longrein.agents._access.policy import Action
from longrein.agents._adapters.acp.calls import AcpCall
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._model.contract import AgentError
from longrein.agents._model.events import TextDelta, ToolCompleted, ToolStarted
from longrein.agents._model.failures import request_failed, status_in
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record

_RETRY_THOUGHT = r"\[Retry (\d{1,4})/\d+\] (.*?)\.? Retrying in (\d{1,6})s"
_HTTP_STATUS = r"(?:longrein: HTTP|(?:\[fetch\] )?<) ([45]\d\d)\b"
_OUTSIDE_WORKSPACE = r'Path not in workspace: Attempted path "(.*?)" resolves'  # Gemini's own limit.
_UNASKED_COMMAND = "longrein refused this command"  # From approved_shell.sh.


class AcpTranslator:
    def __init__(self, host: SessionHost, launch: AcpLaunch) -> None:
        self._host = host
        self._launch = launch
        self.begin_turn()

    def begin_turn(self) -> None:
        self.counted = False
        """Whether usage has come with the updates."""
        self.acted = False
        """Whether the agent has said or done anything."""
        self.last_words = ""
        self._calls: dict[str, AcpCall] = {}
        self._status: int | None = None
        self._retries = 0
        self._message: object = None

    def read(self, update: Record) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._retries = 0
                if text:
                    message, self._message = self._message, update.get("messageId")
                    if self.last_words and message != self._message and self._host.turn:
                        self._host.turn.end_message()  # As after a stream that broke off.
                        text = f"\n\n{text}"
                    self.acted, self.last_words = True, text
                    self._host.emit(TextDelta(text=text))
                elif usage := usage_in(table(update, "_meta", "usage")):
                    self.counted = True
                    self._host.spend(usage)
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                if retry := re.match(_RETRY_THOUGHT, text, re.DOTALL):
                    self._host.retrying(
                        self.failure(retry[2]), attempt=int(retry[1]), delay_seconds=int(retry[3])
                    )
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str()}:
                self._retries, self.last_words = 0, ""
                self._progress(self.call(update), update)

    def read_stderr(self, line: str) -> bool:
        """Whether the line may be kept."""
        launch = self._launch
        if found := re.match(_HTTP_STATUS, line):
            self._status = int(found[1])
        if launch.retry_sign and (sign := re.search(launch.retry_sign, line)):
            final = self._status is not None and self._status < 500 and self._status != 429
            self._retries += 1
            if not final:
                self._host.retrying(self.failure(sign.groupdict().get("detail") or ""), attempt=self._retries)
        return not (launch.stderr_noise and re.match(launch.stderr_noise, line))

    def call(self, fields: Record) -> AcpCall:
        self.acted = True
        call_id = str(fields.get("toolCallId"))
        call = self._calls.setdefault(call_id, AcpCall(call_id))
        call.update(fields)
        return call

    def action(self, call: AcpCall) -> Action:
        return call.action(self._host.cwd, command_in_title=self._launch.command_in_title)

    def announce(self, call: AcpCall) -> None:
        if not call.announced:
            call.announced = True
            action, project = self.action(call), self._host.options.project
            files = ", ".join(shown(path, project) for path in action.paths)
            summary = action.command or call.arguments.get("pattern") or files or call.title
            name = call.name or call.kind or "tool"
            summary = "" if summary == name else str(summary)
            self._host.emit(ToolStarted(id=call.id, name=name, summary=summary, input=dict(call.arguments)))

    def failure(self, detail: str, status: int | None = None) -> AgentError:
        status = status or status_in(detail) or self._status
        return request_failed(
            self._host.agent, status=status, detail=detail, login_remedy=self._launch.login_remedy
        )

    def _progress(self, call: AcpCall, update: Record) -> None:
        if call.running.is_set():
            self.announce(call)
        if (status := update.get("status")) not in ("completed", "failed"):
            return
        del self._calls[call.id]
        action = self.action(call)
        if status == "completed" and action.kind == "edit":
            for path in action.paths:
                self._host.changed(path)
        if outside := re.match(_OUTSIDE_WORKSPACE, call.output):
            paths = (resolve(outside[1], self._host.cwd),)
            self._host.blocked(
                Action(kind="edit" if call.kind == "edit" else "read", tool=call.name, paths=paths)
            )
        elif call.output.startswith(_UNASKED_COMMAND):
            self._host.blocked(action)
        exit_code = table(update, "rawOutput", "metadata").get("exit")  # OpenCode calls any exit a success.
        self._host.emit(
            ToolCompleted(
                id=call.id, ok=status == "completed" and not exit_code, output=shorten(call.output, 4000)
            )
        )


def usage_in(counts: Record) -> Usage | None:
    match counts:
        case {"inputTokens": int(read), "outputTokens": int(written)}:
            return Usage(input_tokens=read, output_tokens=written)
    return None

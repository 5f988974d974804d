"""The server."""

import itertools
import json
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from longrein.testing._scripted_model.dialects import DIALECTS, INPUT_TOKENS
from longrein.testing._scripted_model.tools import Json, Step, offered_tools, tool_call

_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    path: str
    body: dict[str, Any]
    credential: str

    @property
    def text(self) -> str:
        """The body as JSON, for asking whether some words reached the model."""
        return json.dumps(self.body, ensure_ascii=False)


class ScriptedModel:
    """A server on loopback that speaks the Anthropic, OpenAI and Gemini APIs, inside a `with` block.

    Each request that offers tools takes one step of the script, and counts 100 tokens in and 10 out.
    Side requests, for a title say, take none. Past the script's end the model says "ok".

        {"say": "text", "pause": 0.1}       stream text word by word, `pause` seconds apart
        {"write": "/abs/path", "text": ""}  call whichever file-writing tool the client offers
        {"shell": "command"}                call its shell tool; "escalate" asks to leave Codex's sandbox
        {"tool": "name", "args": {}}        call this tool
        {"status": 429}                     fail with this HTTP status

    Any step may add "delay", in seconds, or "cut", the number of events after which its stream breaks off.
    """

    def __init__(self) -> None:
        self.requests: list[ModelRequest] = []
        """Those that took a step, since the last `script`."""
        self._steps: list[Step] = []
        self._lock = threading.Lock()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps: Step) -> None:
        with self._lock:
            self._steps, self.requests = list(steps), []

    def _take(self, request: ModelRequest) -> Step:
        with self._lock:
            self.requests.append(request)
            return self._steps.pop(0) if self._steps else {"say": "ok"}


class _Server(ThreadingHTTPServer):
    block_on_close = False
    request_queue_size = 256

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.serial = itertools.count(1)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, *arguments: Any) -> None:
        pass

    def do_HEAD(self) -> None:
        self._begin(200, {"content-length": "0"})

    def do_GET(self) -> None:
        self._send_json({"error": {"message": "not found"}}, 404)

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.split("?")[0]
        if path.endswith(("count_tokens", "countTokens")):
            self._send_json({"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS})
        elif any(path.endswith(end) for end, _ in DIALECTS):
            self._answer(path, json.loads(data))
        else:
            self.do_GET()

    def _answer(self, path: str, body: Json) -> None:
        tools = offered_tools(body)
        names = ("x-api-key", "x-goog-api-key", "authorization")
        credential = next((self.headers[name] for name in names if name in self.headers), "")
        request = ModelRequest(path=path, body=body, credential=credential.removeprefix("Bearer "))
        step: Step = self.server.model._take(request) if tools else {"say": "ok"}
        time.sleep(step.get("delay", 0))
        if status := step.get("status"):
            error = {
                "type": _ERROR_TYPES.get(status, "api_error"),
                "code": status,
                "message": "scripted failure",
            }
            return self._send_json({"type": "error", "error": error}, status)
        dialect = next(dialect for end, dialect in DIALECTS if path.endswith(end))
        events = dialect(
            step, tool_call(step, tools), body.get("model", "scripted"), next(self.server.serial)
        )
        if body.get("stream") or "streamGenerateContent" in path:
            return self._send_stream(itertools.islice(events, step.get("cut")))
        while True:
            try:
                next(events)
            except StopIteration as end:
                return self._send_json(end.value)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "request-id": "req_scripted", "x-request-id": "req_scripted"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, value: Json, status: int = 200) -> None:
        data = json.dumps(value).encode()
        self._begin(status, {"content-type": "application/json", "content-length": str(len(data))})
        self.wfile.write(data)

    def _send_stream(self, events: Iterable[Json | str]) -> None:
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for number, event in enumerate(events):
            kind = event.get("type", "") if isinstance(event, dict) else ""
            if isinstance(event, dict):
                event = json.dumps(
                    {**event, "sequence_number": number} if kind.startswith("response.") else event
                )
            data = ((f"event: {kind}\n" if kind else "") + f"data: {event}\n\n").encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

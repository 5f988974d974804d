"""The scripted model's HTTP server."""

import contextlib
import itertools
import json
import socket
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from longrein.testing._scripted_model.dialects import DIALECTS, INPUT_TOKENS, overload_event
from longrein.testing._scripted_model.tools import Json, Step, offered_tools, tool_calls

_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """What a `ScriptedModel` received."""

    path: str
    body: dict[str, Any]
    credential: str
    id: str = ""
    """As in the response's headers."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """With names in lower case."""
    abandoned: threading.Event = field(default_factory=threading.Event, compare=False)
    """Set if the client closes the connection before the answer's end."""

    @property
    def text(self) -> str:
        """The body as JSON, for asking whether some words reached the model."""
        return json.dumps(self.body, ensure_ascii=False)


class ScriptedModel:
    """A server on loopback that speaks the Anthropic, OpenAI and Gemini APIs, inside a `with` block.

    Point a client at `url`. Each request that offers tools takes one step of the script, and counts 100
    tokens in and 10 out. A request without tools, for a title say, takes none unless `every_request` is on.
    Past the script's end the model says "ok". A step is one of these:

        {"say": "text"}                     answer, word by word if the client streams
        {"tool": "name", "args": {}}        call this tool
        {"write": "/abs/path", "text": ""}  call whichever file-writing tool the client offers
        {"shell": "command"}                call its shell tool
        {"status": 429}                     fail with this HTTP status

    Any other key is for longrein's own tests, and may change or go in any release.
    """

    def __init__(self, *, every_request: bool = False) -> None:
        self._every_request = every_request
        self.requests: list[ModelRequest] = []
        """Those that took a step, since the last `script`."""
        self._steps: list[Step] = []
        self._lock = threading.Lock()
        self._server = _Server(self)
        self._serving = threading.Thread(target=self._server.serve_until_stopped, daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        self._serving.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()
        self._serving.join()
        self._server.server_close()

    def script(self, *steps: Step) -> None:
        """Replace the steps that are left, and empty `requests`."""
        with self._lock:
            self._steps, self.requests = list(steps), []

    def _take(self, request: ModelRequest, *, aside: bool) -> Step:
        if aside and not self._every_request:
            return {"say": "ok"}
        with self._lock:
            self.requests.append(request)
            return self._steps.pop(0) if self._steps else {"say": "ok"}


class _Server(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 256

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.serial = itertools.count(1)
        self.request_numbers = itertools.count(1)
        self._stopped = False

    def serve_until_stopped(self) -> None:
        """`serve_forever` polls, which makes every test wait for its end."""
        while not self._stopped:
            self.handle_request()

    def stop(self) -> None:
        self._stopped = True
        socket.create_connection(self.socket.getsockname()).close()  # Ends the wait for a request.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def log_message(self, *arguments: Any) -> None:
        pass

    def parse_request(self) -> bool:
        self._id = f"req_{next(self.server.request_numbers)}"
        return super().parse_request()

    def do_HEAD(self) -> None:
        self._begin(200, {"content-length": "0"})

    def do_GET(self) -> None:
        # An agent that finds no list keeps to the models that it knows.
        if not (self.path.endswith("/models") and self.server.model._every_request):
            return self._not_found()
        step = self.server.model._take(self._record(self.path, {}), aside=False)
        if "status" in step:
            return self._fail(step)
        return self._send_json({"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.split("?")[0]
        if path.endswith(("count_tokens", "countTokens")):
            self._send_json({"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS})
        elif any(path.endswith(end) for end, _ in DIALECTS):
            self._answer(path, json.loads(data))
        else:
            self._not_found()

    def _record(self, path: str, body: Json) -> ModelRequest:
        headers = {name.lower(): value for name, value in self.headers.items()}
        names = ("x-api-key", "x-goog-api-key", "authorization")
        credential = next((headers[name] for name in names if name in headers), "").removeprefix("Bearer ")
        return ModelRequest(path=path, body=body, credential=credential, id=self._id, headers=headers)

    def _answer(self, path: str, body: Json) -> None:
        request, tools = self._record(path, body), offered_tools(body)
        step = self.server.model._take(request, aside=not tools)
        try:
            self._wait(step.get("delay", 0))
            while "until" in step and not step["until"].is_set():
                self._wait(0.02)
            if step.get("status"):
                return self._fail(step)
            dialect = next(dialect for end, dialect in DIALECTS if path.endswith(end))
            events = dialect(
                step, tool_calls(step, tools), body.get("model", "scripted"), next(self.server.serial)
            )
            if body.get("stream") or "streamGenerateContent" in path:
                last = [overload_event(path)] if step.get("overloaded") else []
                return self._send_stream(
                    itertools.chain(itertools.islice(events, step.get("cut")), last), step
                )
            while True:
                try:
                    next(events)
                except StopIteration as end:
                    return self._send_json(end.value, drop=step.get("drop", False))
        except ConnectionError:
            request.abandoned.set()
            raise

    def _wait(self, seconds: float) -> None:
        """Raises as soon as the client leaves."""
        if not seconds:
            return
        deadline = time.monotonic() + seconds
        self.connection.settimeout(seconds)
        with contextlib.suppress(TimeoutError):
            if not self.connection.recv(1, socket.MSG_PEEK):
                raise ConnectionAbortedError
        self.connection.settimeout(None)
        time.sleep(max(deadline - time.monotonic(), 0))

    def _not_found(self) -> None:
        self._send_json({"error": {"message": "not found"}}, 404)

    def _fail(self, step: Step) -> None:
        status = step["status"]
        error = {"type": _ERROR_TYPES.get(status, "api_error"), "code": status, "message": "scripted failure"}
        headers = {"retry-after": str(step["retry_after"])} if "retry_after" in step else {}
        self._send_json(
            {"type": "error", "error": step.get("error", error)}, status, headers | step.get("headers", {})
        )

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "request-id": self._id, "x-request-id": self._id}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(
        self, value: Json, status: int = 200, headers: Mapping[str, str] = {}, *, drop: bool = False
    ) -> None:
        data = json.dumps(value).encode()
        self._begin(status, {"content-type": "application/json", "content-length": str(len(data)), **headers})
        self.wfile.write(data[: len(data) // 2] if drop else data)
        self.close_connection |= drop

    def _send_stream(self, events: Iterable[Json | str], step: Step) -> None:
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for number, event in enumerate(events):
            kind = event.get("type", "") if isinstance(event, dict) else ""
            if isinstance(event, dict):
                numbered = {**event, "sequence_number": number} if kind.startswith("response.") else event
                event = json.dumps(numbered, ensure_ascii=not step.get("unescaped"))
            data = ((f"event: {kind}\n" if kind else "") + f"data: {event}\n\n").encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if step.get("drop"):
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

"""HTTP: tokens, paging, ETags, faults, and git's own backend."""

import base64
import hashlib
import json
import re
import subprocess
import sys
import threading
import traceback
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from rig.github import description
from rig.github.routes import ROUTES, Answers, RefusedError
from rig.github.site import FORK, HOME, OWNER, STRANGER, Site

TOKENS = {OWNER: "scripted-token-of-the-owner", STRANGER: "scripted-token-of-the-outsider"}
_PATTERNS = {
    key: re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", key[1])
    for key in sorted(ROUTES, key=lambda k: k[1].count("{"))
}


class GitHubServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.site = Site(folder)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.api_url = f"{self.url}/api/v3"
        self.tokens = {token: user for user, token in TOKENS.items()}
        self.page_size, self.has_drafts = 100, True
        self.calls, self.violations = [], []
        """Each call is a method, a path and a status."""
        self.fault = lambda method, path: None
        """May return "502", "lost" (done, but answered with 502), "drop", "limit" or "forbidden"."""
        description.graphql_schema()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def may_push(self, user, name):
        return user == STRANGER if name == FORK else self.site.permissions.get(user) in ("admin", "write")

    def fail(self, method, ending, *faults):
        """The next such requests, one for each of `faults`."""
        left, other = [*faults], self.fault
        self.fault = lambda m, path: (
            left.pop(0) if left and m == method and re.search(f"{ending}$", path) else other(m, path)
        )

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            self.violations.append(traceback.format_exc())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        address, length = urlsplit(self.path), int(self.headers.get("content-length", 0))
        if len(data := self.rfile.read(length)) < length:  # Its sender was killed.
            raise ConnectionAbortedError
        if address.path.startswith("/logs/"):
            assert "authorization" not in self.headers, "The token went to where the logs are."
            (run,) = (run for run in self.server.site.runs if address.path == f"/logs/{run['id']}")
            lines = (f"2026-01-01T00:00:00.0000000Z {line}\n" for line in run["log"].splitlines())
            return self._send(200, "".join(lines).encode("utf-8-sig"))
        if not address.path.startswith("/api/"):
            return self._git(address, data)
        path, fault = (
            address.path.removeprefix("/api").removeprefix("/v3"),
            self.server.fault(self.command, address.path),
        )
        if fault == "drop":
            raise ConnectionAbortedError
        try:
            with self.server.site.lock:
                status, body, headers = self._answer(
                    path, dict(parse_qsl(address.query)), data and json.loads(data), fault
                )
        except RefusedError as refusal:
            status, body, headers = refusal.status, {"message": refusal.message}, refusal.headers
        data = json.dumps(body).encode()
        if self.command == "GET" and status == 200:
            headers["etag"] = f'W/"{hashlib.sha256(data + str(headers).encode()).hexdigest()}"'
            if self.headers.get("if-none-match") == headers["etag"]:
                status, data = 304, b""
        self.server.calls.append((self.command, path, status))
        return self._send(status, data, headers)

    do_POST = do_PATCH = do_GET  # noqa: N815

    def date_time_string(self, timestamp=None):
        return formatdate(self.server.site.now, usegmt=True)

    def _answer(self, path, query, body, fault):
        if fault == "502":
            raise RefusedError(502, "Server Error")
        if fault == "limit":
            raise RefusedError(403, "You have exceeded a secondary rate limit.", retry_after="1")
        if fault == "forbidden":
            raise RefusedError(
                403,
                "Resource not accessible by personal access token",
                x_accepted_github_permissions="pull_requests=write",
            )
        if not (
            user := self.server.tokens.get(self.headers.get("authorization", "").removeprefix("Bearer "))
        ):
            raise RefusedError(401, "Bad credentials")
        answers = Answers(self.server, user)
        answer = (
            (200, answers.graphql(**body), {})
            if path == "/graphql"
            else self._rest(answers, path, query, body or None)
        )
        if fault == "lost":
            raise RefusedError(502, "Server Error")
        return answer

    def _rest(self, answers, path, query, body):
        key, found = next(
            (key, found)
            for key, pattern in _PATTERNS.items()
            if key[0] == self.command and (found := re.fullmatch(pattern, path))
        )
        self.server.violations += description.faults_of_request(*key, query, body)
        given = {name: unquote(value) for name, value in found.groupdict().items()}
        name = f"{given.pop('owner', '')}/{given.pop('repo', '')}"
        if ROUTES[key] is Answers.repository and self.server.site.bare(name).exists():
            given["name"] = name
        elif name not in (HOME, "/"):
            raise RefusedError(404, "Not Found")
        filters = {name: value for name, value in query.items() if not name.endswith("page")}
        if (answer := ROUTES[key](answers, **given, **filters, **(body or {}))) is None:
            raise RefusedError(404, "Not Found")
        headers, status = {}, 201 if self.command == "POST" else 200
        if isinstance(answer, list):
            page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), self.server.page_size)
            if len(answer) > page * size:
                headers["link"] = (
                    f'<{self.server.api_url}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
                )
            answer = answer[(page - 1) * size : page * size]
        self.server.violations += description.faults_of_answer(*key, status, answer)
        return status, answer, headers

    def _git(self, address, data):
        """Every repository is private."""
        given = base64.b64decode(self.headers.get("authorization", "").removeprefix("Basic ")).decode()
        if not (user := self.server.tokens.get(given.partition(":")[2])):
            return self._send(401, b"", {"www-authenticate": 'Basic realm="GitHub"'})
        if "git-receive-pack" in self.path and not self.server.may_push(
            user, address.path[1:].partition(".git")[0]
        ):
            return self._send(403, b"Permission denied.")
        env = {
            "GIT_PROJECT_ROOT": str(self.server.site.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "REQUEST_METHOD": self.command,
            "REMOTE_USER": user,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("content-encoding", ""),
        }
        printed = subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True).stdout
        head, _, body = printed.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._send(int(headers.pop("Status", "200")[:3]), body, headers)

    def _send(self, status, data, headers={}):  # noqa: B006
        self.send_response(status)
        for name, value in {**headers, "content-length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

"""The HTTP routes of the real daemon, and the server alone."""

import asyncio
import contextlib
import hmac
import http.client
import json
import socket
import sqlite3
from urllib.parse import urlencode

import pytest

from longrein._config import Webhooks
from longrein._http import server
from longrein._http.routes import ROUTES
from longrein._http.webhooks import receiver
from rig.daemon import USER

SECRET = "a-webhook-secret"
NOTE = {"title": "Backup", "message": "done"}
HEAD = b"POST /notify HTTP/1.1\r\nHost: localhost\r\n"
UNFINISHED = HEAD + b"Content-Length: 9\r\n\r\n{"
REPOSITORY = {"repository": {"full_name": "acme/app"}, "sender": {"login": "ann"}}
PULL = {"number": 4, "title": "Mend", "merged": True, "head": {"ref": "fix"}, "base": {"ref": "main"}}
COMMITS = [{"id": f"{n:07}abc", "message": f"Step {n}\n\nBecause"} for n in range(12)]
EVENTS = [
    (
        "push",
        {"ref": "refs/heads/main", "commits": COMMITS},
        "📦 acme/app: 12 commits pushed to main\nBy: ann\n"
        + "".join(f"{n:07} Step {n}\n" for n in range(10))
        + "and 2 more",
    ),
    (
        "pull_request",
        {"action": "closed", "pull_request": PULL},
        "🔀 acme/app: pull request #4 merged\nMend\nfix → main\nBy: ann",
    ),
    (
        "issues",
        {"action": "opened", "issue": {"number": 5, "title": "Bug"}},
        "📌 acme/app: issue #5 opened\nBug\nBy: ann",
    ),
    (
        "workflow_run",
        {"workflow_run": {"name": "CI", "conclusion": "failure", "head_branch": "fix"}},
        "❌ acme/app: workflow CI: failure\nBranch: fix",
    ),
    (
        "check_run",
        {"check_run": {"name": "lint", "conclusion": None, "status": "queued"}},
        "⚙️ acme/app: check lint: queued",
    ),
    (
        "pull_request_review",
        {"pull_request": PULL, "review": {"state": "approved", "user": {"login": "bob"}}},
        "✅ acme/app: review of #4: approved\nMend\nBy: bob",
    ),
    ("star", {"action": "created"}, "🔔 acme/app: GitHub event star created"),
]


class Client:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def table(self, **settings):
        lines = (f"{key} = {json.dumps(value)}" for key, value in {"port": self.port, **settings}.items())
        return "\n".join(["[webhooks]", *lines])

    def request(self, path, body=NOTE, method="POST", **headers):
        """The status, and the error or the word for what was done."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            self.answer = json.load(response)
        return response.status, self.answer["status" if response.status == 200 else "error"]

    def github(self, event, body, **headers):
        return self.request("/webhook/github", body, X_GitHub_Event=event, **signature(body), **headers)

    def begin(self, data):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        connection.sendall(data)
        return connection


def signature(body, secret=SECRET):
    text = body if isinstance(body, str) else json.dumps(body)
    digest = hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()
    return {"X_Hub_Signature_256": f"sha256={digest}"}


@pytest.fixture
def client():
    return Client()


def test_the_routes_check_in_order_and_tell_every_chat(daemon, repo, telegram, client):
    events = [event for event, _, _ in EVENTS if event != "issues"] + ["issues.opened"]
    daemon.configure(repo, more=client.table(secret=SECRET, github_events=events, max_per_minute=100))
    daemon.config.write_text(daemon.config.read_text().replace(f"[{USER}]", f"[{USER}, 8]"))
    telegram.send_text(8, "/notifications")
    daemon.start().hear("Notifications are on")
    with client.begin(UNFINISHED), client.begin(HEAD):  # They hold up nobody.
        assert client.request("/health", None, "GET") == (200, "ok")
        assert client.answer["uptime"] >= 0
        with client.begin(b"HEAD /health HTTP/1.1\r\nHost: localhost\r\n\r\n") as only_head:
            assert only_head.recv(1000).startswith(b"HTTP/1.1 405")
        ci = {"status": "failure", "pipeline": "deploy", "project": "app", "duration": 42}
        refused = [
            (client.request("/nowhere", None, "GET"), 405, "POST"),
            (client.request("/notify", None, "GET"), 405, "POST"),
            (client.request("/health", None, "PUT"), 405, "POST"),
            (client.request("/notify/"), 404, f"There are {', '.join(map(' '.join, ROUTES))}."),
            (client.request("/nowhere", "{"), 400, "not valid JSON"),
            (client.request("/nowhere"), 404, "No such route"),
            (client.request("/health"), 404, "No such route"),
            (client.request("/webhook/github"), 401, "Signature"),
            (client.request("/webhook/github", **signature(NOTE, "another")), 401, "Signature"),
            (client.request("/webhook/github", X_Hub_Signature_256="é"), 401, "Signature"),
            (client.request("/webhook/github", **signature(NOTE)), 400, "X-GitHub-Event"),
            (client.request("/notify", {"title": "x"}), 400, "Missing: message"),
            (client.request("/notify", NOTE | {"title": ["x"]}), 400, "title must be a string"),
            (client.request("/notify", NOTE | {"level": "loud"}), 400, "level must be one of"),
            (client.request("/notify", "[]"), 400, "JSON object"),
            (client.request("/notify", b"\xff\xfe{"), 400, "not valid JSON"),
            (client.request("/notify", "[" * 100_000), 400, "nested"),
            (client.request("/notify", "[" * 100 + "]" * 100), 400, "nested"),
            (client.request("/notify", " " * 8_000_000, Connection="close"), 413, "1 MB"),
            (client.request("/notify", iter([b" " * 600_000] * 2)), 413, "1 MB"),
            (client.request("/notify", None, Content_Length=str(10**12)), 413, "1 MB"),
            (client.request("/webhook/github", None, Content_Length=str(26 * 2**20)), 413, "25 MB"),
            (client.request("/webhook/github", "{" * 2**21), 401, "Signature"),
            (client.request("/notify", Origin="https://example.com"), 403, "web page"),
            (client.request("/webhook/ci", ci | {"status": "fine"}), 400, "success, failure"),
            (client.github("push", {"ref": "refs/heads/main", "commits": [1]}), 400, "commits[0]"),
            (client.github("push", {"ref": "refs/heads/main-2"}), 200, "filtered"),
            (client.github("push", {"ref": "refs/tags/main"}), 200, "filtered"),
            (client.github("issues", {"action": "closed"}), 200, "filtered"),
            (client.github("fork", {}), 200, "filtered"),
        ]
        assert [row for row in refused if row[0][0] != row[1] or row[2] not in row[0][1]] == []

        for event, body, _ in EVENTS * 2:
            assert client.github(event, body | REPOSITORY, X_GitHub_Delivery=event) == (200, "ok")
        # As GitHub sends it unless told otherwise, and larger than any other route takes.
        issue = {"action": "opened", "issue": {"number": 6, "title": "a+b é", "body": "x" * 2**21}}
        assert client.github("issues", urlencode({"payload": json.dumps(issue)})) == (200, "ok")
        markup = "<b>a</b> *b* [c](http://example.com)"
        assert client.request("/webhook/ci", ci) == (200, "ok")
        assert (
            client.request("/notify", {"title": "Disk\ud800", "message": markup, "level": "error"})[0] == 200
        )
        expected = [text for _, _, text in EVENTS] + ["📌 issue #6 opened\na+b é"]
        expected += ["❌ deploy: failure\nProject: app\nDuration: 42 s", f"❌ Disk\ufffd\n{markup}"]
        for _ in range(2):
            assert [entity["type"] for entity in daemon.hear(markup)["entities"]] == ["bold"]
        for chat in (USER, 8):
            told = [reply["text"] for reply in telegram.replies if reply["chat"]["id"] == chat]
            assert told[chat == 8 :] == expected
    with client.begin(UNFINISHED):
        assert daemon.stop() == 0


def test_what_was_accepted_and_the_mute_outlast_a_crash(daemon, repo, telegram, client, home):
    daemon.configure(repo, more=client.table(max_per_minute=4)).start()
    with contextlib.closing(sqlite3.connect(home / ".longrein/chat.db", isolation_level=None)) as database:
        daemon.expects_traceback = True
        database.execute("CREATE TRIGGER full BEFORE INSERT ON outbox BEGIN SELECT RAISE(FAIL, 'full'); END")
        assert client.request("/notify")[0] == 503
        database.execute("DROP TRIGGER full")
    daemon.ask("/mute soon", "how many minutes")
    daemon.ask("/notifications off", "are off")
    daemon.kill()
    daemon.start()
    assert client.request("/nowhere", "{") == (200, "muted")
    daemon.ask("/notifications on", "are on")
    telegram.fail("sendMessage", 502, times=1000, when=lambda params: daemon.process is first)
    first = daemon.process
    assert client.github("issues", {"issue": {"number": 1}}, X_GitHub_Delivery="1") == (200, "ok")
    telegram.send_text(USER, "/mute 30")
    daemon.wait_for(lambda: not telegram.pending)
    daemon.kill()

    daemon.start().hear("muted for 30 minutes")
    assert client.request("/notify") == (200, "muted")
    daemon.ask("/mute 0", "are on")
    assert client.github("issues", {"issue": {"number": 1}}, X_GitHub_Delivery="1") == (200, "ok")
    assert [client.github("fork", {}) for _ in range(5)] == [(200, "filtered")] * 5  # These do not count.
    assert [client.request("/notify", X_Forwarded_For=f"client-{n}")[0] for n in range(3)] == [200, 200, 429]
    assert client.request("/health", None, "GET") == (200, "ok")
    daemon.hear("Backup")
    assert sum("issue #1" in text for text in daemon.texts()) == 1


def test_beyond_loopback_every_post_needs_the_secret(daemon, repo, client):
    daemon.configure(repo, more=client.table(bind="0.0.0.0")).start(wait=False)
    assert daemon.process.wait(30) == 2
    assert "there is no secret" in daemon.log
    with socket.create_server(("127.0.0.1", client.port)):
        daemon.configure(repo, more=client.table()).start(wait=False)
        assert daemon.process.wait(30) == 2
    assert f"port {client.port}: it is in use" in daemon.log

    daemon.configure(repo, more=client.table(bind="0.0.0.0", secret=SECRET, watched_branches=[])).start()
    body = NOTE | {"status": "success", "pipeline": "deploy"}
    proofs = ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {SECRET}"}, signature(body))
    posted = [path for method, path in ROUTES if method == "POST"]
    assert posted == ["/notify", "/webhook/ci", "/webhook/github"]
    for path in posted:
        statuses = [client.request(path, body, X_GitHub_Event="issues", **proof)[0] for proof in proofs]
        assert statuses == [401, 401, 200, 200]
    client.github("push", {"ref": "refs/tags/v1", "commits": []})
    daemon.hear("📦 tag v1 pushed")


def test_with_no_channel_the_server_runs_and_refuses_what_nobody_would_get(daemon, client):
    daemon.config.write_text(client.table())
    daemon.start(wait=False).wait_for(lambda: "Listening for webhooks" in daemon.log)

    assert client.request("/health", None, "GET") == (200, "ok")
    assert client.request("/notify", {"title": "x"})[0] == 400
    assert client.github("fork", {}) == (200, "filtered")
    status, error = client.request("/notify")
    assert (status, error.startswith("Nobody can be notified")) == (503, True)
    assert (daemon.stop(), daemon.telegram.calls) == (0, [])


async def test_a_request_that_never_ends_is_cut_off(client, monkeypatch):
    for module in (server, receiver):
        monkeypatch.setattr(module, "BODY_SECONDS", 0.5)
    async with server.serving(Webhooks(port=client.port), []):
        with client.begin(UNFINISHED) as slow, client.begin(HEAD) as silent:
            assert (await asyncio.to_thread(slow.recv, 1000)).startswith(b"HTTP/1.1 408")
            assert await asyncio.to_thread(silent.recv, 1000) == b""


class Listener:
    def __init__(self, *, muted):
        self.muted, self.heard = muted, []

    def is_muted(self):
        return self.muted

    async def notify(self, notice):
        self.heard.append(notice.title)


async def test_a_notice_goes_to_each_channel_that_is_not_muted(client):
    audiences = [Listener(muted=muted) for muted in (True, False, False)]
    async with server.serving(Webhooks(port=client.port), audiences):
        assert await asyncio.to_thread(client.request, "/notify") == (200, "ok")
    assert [audience.heard for audience in audiences] == [[], ["🔔 Backup"], ["🔔 Backup"]]

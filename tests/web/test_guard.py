"""Who gets an answer, and what the page's tasks may do."""

import contextlib
import socket
import sqlite3
import threading

import httpx
import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.daemon import USER
from rig.faces import cli, wait_until
from rig.web import WebPage

SECRET = "kept-in-the-environment-42"


@pytest.fixture
def web(repo, install_agent, monkeypatch):
    install_agent("codex")
    monkeypatch.chdir(repo)
    monkeypatch.setenv("SHOP_SECRET", SECRET)
    with WebPage() as served:
        yield served


def test_nothing_is_shown_or_done_without_the_key_or_from_elsewhere(web, repo, home):
    report = longrein.run(
        f"Private {SECRET}", project=repo, agent=FakeAgent([{"a.py": f"A = '{SECRET}'\n"}], replies=[SECRET])
    )
    task, form = f"/tasks/{report.id}", {"project": str(repo), "text": "Go", "confirmed": "yes"}
    paths = (
        "/",
        "/live",
        "/new",
        "/usage",
        "/static/app.js",
        task,
        f"{task}/live",
        "/?key=wrong",
        "/nowhere",
    )
    with httpx.Client(base_url=web.address, headers={"origin": web.address}) as stranger:
        assert {stranger.get(path).status_code for path in paths} == {401}
        assert stranger.post("/tasks", data=form).status_code == 401
        cookie = stranger.get(web.link).headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite=lax" in cookie) == (True, True)
    assert web.link.partition("=")[2] not in (home / ".longrein/web.keys").read_text()

    with web.client() as client:
        assert client.get("/", headers={"host": "evil.example"}).status_code == 421
        for origin in ("https://evil.example", "http://127.0.0.1:1", "null", ""):
            assert client.post(f"{task}/undo", data=form, headers={"origin": origin}).status_code == 403
        assert "Take this task" in client.post(f"{task}/undo").text
        for path in ("/", task, f"{task}/undo"):
            answer = client.get(path)
            assert ("Private [redacted]" in answer.text, SECRET in answer.text) == (True, False)
            assert answer.headers["content-security-policy"].startswith("default-src 'none'")
        assert (
            client.get("/tasks/nothing").status_code == client.get("/static/..%2fapp.py").status_code == 404
        )
    assert (repo / "a.py").exists()


def test_a_task_gets_the_configured_access_in_a_known_project_once_and_outlives_the_request(
    web, repo, home, model
):
    model.script({"write": "made.md", "text": "Made\n"})
    form = {"key": "a", "project": str(repo), "text": "Make <it>", "access": "full"}
    with web.client() as client:
        for wrong, words in (
            ({"project": str(home)}, "not known"),
            ({"agent": "nobody"}, "No agent is called"),
        ):
            refused = client.post("/tasks", data=form | wrong)
            assert (refused.status_code, words in refused.text, "Make &lt;it&gt;" in refused.text) == (
                400,
                True,
                True,
            )
        assert "over 1 MB" in client.post("/tasks", data=form | {"text": "x" * 1_100_000}).text
        assert client.post("/tasks", data=form).url == client.post("/tasks", data=form).url
    wait_until(lambda: cli("tasks", "show", "--json", cwd=repo).json["status"] not in ("queued", "running"))
    assert [task["access"] for task in cli("tasks", "list", "--json").json] == ["readonly"]
    assert not (repo / "made.md").exists()


def test_inside_the_daemon_it_has_its_projects_and_the_command_prints_a_link(
    daemon, repo, install_agent, home
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    more = f'[web]\nport = {port}\nhosts = ["box.example"]'
    daemon.configure(repo, agent=install_agent("codex"), access="read-write", more=more).start()
    wait_until(lambda: "The page is at" in daemon.log)
    link = cli("web", "--no-open").stdout.strip()
    with httpx.Client(follow_redirects=True) as client:
        assert "Queued tasks run on: this machine" in client.get(link).text
        tunnel = {"host": "box.example", "cookie": f"longrein={link.partition('=')[2]}"}
        assert "app (read-write)" in client.get(f"http://127.0.0.1:{port}/new", headers=tunnel).text
    assert "?key=" not in daemon.log


def last_task():
    wait_until(lambda: cli("tasks", "list", "--json").json[0]["status"] not in ("queued", "running"))
    return cli("tasks", "list", "--json").json[0]


def test_a_follow_up_keeps_its_folders_access_and_its_worktree_however_late(repo, home, install_agent, model):
    repos.commit(repo, {"a/a.md": "A", "b/b.md": "B"})
    tables = "".join(
        f'[projects.{name}]\npath = "{repo / name}"\naccess = "{access}"\n'
        for name, access in (("a", "full"), ("b", "read-write"))
    )
    repos.write(home, {".longrein/config.toml": tables})
    install_agent("codex")
    with WebPage() as web, web.client() as client:
        model.script({"write": "unseen.md", "text": "First\n"})
        client.post("/tasks", data={"project": str(repo / "b"), "text": "One", "worktree": "on"})
        first = last_task()
        with contextlib.closing(sqlite3.connect(home / ".longrein/queue.db")) as queue, queue:
            assert queue.execute("UPDATE longrein_sessions SET used_at = used_at - 2 * 86400").rowcount == 1
        model.script({"write": "second.md", "text": "Second\n"})
        client.post(f"/tasks/{first['id']}/follow-up", data={"text": "Two"})
        wait_until(lambda: model.requests)
        second = last_task()
        assert [second[name] for name in ("access", "branch", "session_id")] == [
            "read-write",
            first["branch"],
            first["session_id"],
        ]
        assert "b/unseen.md" in client.get(f"/tasks/{second['id']}").text.partition('id="earlier"')[2]


def test_a_message_to_a_queued_plan_amends_it_and_the_configs_secrets_are_masked(daemon, repo, install_agent):
    daemon.configure(repo, agent=install_agent("codex"), access="read-write")
    token = daemon.telegram.token
    report = longrein.run(f"Use {token}", project=repo, agent=FakeAgent(replies=[f"I used {token} once."]))
    with WebPage("--config", daemon.config) as web, web.client() as client:
        shown = [client.get(path).text for path in ("/", f"/tasks/{report.id}", f"/tasks/{report.id}/undo")]
        assert [token.partition(":")[2] in text for text in shown] == [False] * 3
        plan = client.post("/tasks", data={"project": str(repo), "text": "One", "plan": "on"}).url.path
        client.post(f"{plan}/follow-up", data={"text": "Two"})
        assert "Nothing runs the 2 queued tasks" in client.get("/").text
    assert [
        task["is_plan"] for task in cli("tasks", "list", "--json").json if task["status"] == "queued"
    ] == [True, True]


def test_it_leaves_a_stopped_daemons_tasks_to_that_daemon(bot, model):
    model.script({"say": "Never.", "until": threading.Event()})
    bot.telegram.send_text(USER, "Think")
    wait_until(lambda: model.requests)
    bot.stop()
    with WebPage() as web, web.client() as client:
        assert "Nothing runs the 1 queued task" in client.get("/").text

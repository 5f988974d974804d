"""`tasks submit`, for the daemon and for workers on a real PostgreSQL."""

import os
import signal
import socket
import subprocess

import psycopg
import pytest

from rig import cluster, repos
from rig.faces import LONGREIN, background, cli, processes_in, wait_until
from rig.fault_run import SMALL_AGENT

IN_CI = os.environ.get("CI") == "true"


@pytest.fixture(scope="module")
def server():
    if cluster.INITDB is None:
        (pytest.fail if IN_CI else pytest.skip)("PostgreSQL is not installed")
    with cluster.postgres() as address:
        yield address


@pytest.fixture
def database(server, monkeypatch, home):
    name = f"test{os.urandom(4).hex()}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("LONGREIN_DATABASE_URL", f"{server}/{name}")
    return f"{server}/{name}"


@pytest.fixture
def origin(repo):
    return cluster.with_origin(repo)


@pytest.fixture
def workers(database, origin, tmp_path):
    with cluster.Workers(tmp_path) as running:
        yield running


def submit(repo, prompt, *flags):
    return cli("tasks", "submit", "-C", repo, *flags, prompt).stdout.strip()


def ending(task):
    return cli("tasks", "show", "--follow", "--json", task).json


def test_the_daemon_runs_what_was_submitted_and_any_process_can_cancel(install_agent, model, repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT})
    model.script({"write": "new.py", "text": "A = 1\n"}, {"say": "Made it."})
    waiting = cli("tasks", "submit", "-C", repo, "--agent", install_agent("claude"), "--worktree", "Go")
    slow = [
        submit(repo, f"{word} 60 slowly", "--agent=small", "--access=full", "--conversation=c")
        for word in "ab"
    ]
    assert "No daemon is running" in waiting.stderr
    assert [report["status"] for report in cli("tasks", "list", "--json").json] == ["queued"] * 3
    with background("serve"):
        followed = cli("tasks", "show", "--follow", waiting.stdout.strip())
        assert (followed.exit_code, "• Write" in followed.stdout, "Made it.\n" in followed.stdout) == (
            0,
            True,
            True,
        )
        wait_until(lambda: "sleep 987" in processes_in(repo))
        assert "A task is writing" in cli("tasks", "apply", waiting.stdout.strip()).stderr
        assert [cli("tasks", "cancel", "--json", task).json["status"] for task in reversed(slow)] == [
            "cancelled"
        ] * 2
        assert ("sleep 987" in processes_in(repo), cli("tasks", "cancel", slow[0]).exit_code) == (False, 1)
        applied = cli("tasks", "apply", waiting.stdout.strip())
        assert (applied.stderr, applied.stdout) == ("", "Applied to new.py.\n")


def test_a_task_at_another_terminal_can_be_cancelled(repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT})
    with background("run", "-C", repo, "--agent=small", "--access=full", "a 60 slowly") as running:
        wait_until(lambda: "sleep 987" in processes_in(repo))
        assert cli("tasks", "cancel", "--json", cwd=repo).json["status"] == "cancelled"
        assert (running.wait(), processes_in(repo)) == (130, [])


def test_workers_take_their_agents_tasks_in_order_and_push_branches(
    workers, origin, repo, install_agent, model
):
    workers.start("small", "--agent=small", config=SMALL_AGENT)
    workers.start("one", "--agent", install_agent("claude"))
    workers.start("two", "--agent", "claude")
    model.script(
        {"write": "a.py", "text": "A = 1\n"}, {"say": "Made a."}, {"write": "b.py", "text": "B = 2\n"}
    )
    tasks = [submit(repo, f"Make {name}", "--agent=claude", "--conversation=c") for name in "ab"]
    too_much = submit(repo, "a 0 slowly", "--agent=small", "--access=full")
    first, second = map(ending, tasks)
    assert [(r["verdict"], r["changed_files"]) for r in (first, second)] == [
        ("passed", ["a.py"]),
        ("passed", ["b.py"]),
    ]
    assert {"a.py", "b.py"} < set(repos.git(origin, "ls-tree", "--name-only", second["branch"]).split())
    assert ("Made a." in model.requests[-1].text, tasks[0] in workers.log("small")) == (True, False)
    assert (ending(too_much)["error"]["code"], repos.git(repo, "status", "--porcelain")) == ("access", "")

    repos.write(origin, {"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (origin / "hooks/pre-receive").chmod(0o755)
    model.script({"write": "c.py", "text": ""})
    rejected = ending(submit(repo, "Make c", "--agent=claude", "--no-verify"))
    assert (rejected["error"]["code"], os.path.exists(f"{rejected['worktree']}/c.py")) == ("remote", True)  # noqa: PTH110
    repos.git(repo, "remote", "set-url", "origin", origin.with_name("gone.git"))
    assert "git fetch failed" in ending(submit(repo, "Go", "--agent=claude"))["error"]["message"]


def test_a_worker_keeps_work_that_it_could_not_commit(workers, repo, tmp_path):
    workers.start("one", "--max-access=full", config=SMALL_AGENT)
    task = submit(repo, "it 60 slowly", "--agent=small", "--access=full")
    wait_until(lambda: "sleep 987" in processes_in(tmp_path))
    work = next(tmp_path.glob(f"one/worktrees/{task}/*")) / "work.txt"
    work.write_text("precious")
    next(tmp_path.glob("one/projects/*/*/.git/refs/heads/longrein")).joinpath(f"{task}.lock").touch()
    cli("tasks", "cancel", task)
    assert (str(work.parent) in ending(task)["error"]["message"], work.read_text()) == (True, "precious")


def test_a_readonly_worker_runs_no_command_that_was_approved_ahead(workers, repo):
    workers.start("one", "--max-access=readonly", config=SMALL_AGENT)
    task = submit(repo, "Go", "--agent=small", "--access=readonly", "--allow-command=rm")
    assert "approves commands" in ending(task)["error"]["message"]


def test_a_survivor_takes_over_from_the_dead_and_from_no_other(workers, database, repo, tmp_path):
    names = ("one", "two")
    running = {name: workers.start(name, "--max-access=full", config=SMALL_AGENT) for name in names}
    workers.wait_until_ready(*names)
    task = submit(repo, "it 5 slowly", "--agent=small", "--access=full")
    wait_until(lambda: "sleep 987" in processes_in(tmp_path))
    (first,), (other,) = (
        [name for name in names if (task in workers.log(name)) == has] for has in (True, False)
    )
    running[first].send_signal(signal.SIGSTOP)  # Slow, and yet alive.
    with pytest.raises(subprocess.TimeoutExpired):
        running[other].wait(3.5)
    assert task not in workers.log(other)
    running[first].kill()
    report = ending(task)
    assert (report["text"], report["notices"][0]["code"]) == ("Done with it.", "interrupted")
    assert (task in workers.log(other), "sleep 987" in processes_in(tmp_path)) == (True, False)

    submit(repo, "more 60 slowly", "--agent=small", "--access=full")
    wait_until(lambda: "sleep 987" in processes_in(tmp_path))
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
    assert (running[other].wait(30), "lost its database" in workers.log(other)) == (1, True)
    assert "sleep 987" not in processes_in(tmp_path)


def test_approvals_and_progress_reach_the_chat_from_a_worker(
    workers, origin, daemon, repo, install_agent, model
):
    workers.start("one", "--agent", install_agent("claude"))
    daemon.configure(repo, agent="claude", access="read-write", verify=False).start()
    model.script({"shell": "python -c \"open('made.txt', 'w')\""}, {"say": "Made."})
    asked = daemon.ask("Make it", "wants to")
    daemon.hear("⏳")
    daemon.press(asked, "Allow")
    branch = next(word for word in daemon.hear("Made.")["text"].split() if word.startswith("longrein/"))
    assert "made.txt" in repos.git(origin, "ls-tree", "--name-only", branch)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("", "is not set"),
        ("mysql://x", "not a PostgreSQL"),
        ("postgresql://u:hunter22@127.0.0.1:{}/x", "server is running"),
    ],
)
def test_a_database_that_cannot_be_used(address, words, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = os.environ | {"LONGREIN_DATABASE_URL": address.format(closed.getsockname()[1])}
        done = subprocess.run([LONGREIN, "worker"], env=env, capture_output=True, text=True)
    assert (done.returncode > 0, words in done.stderr, "hunter22" in done.stderr) == (True, True, False)


def test_another_config_file_keeps_the_agents_of_the_users_own(repo, home, tmp_path):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT, "other.toml": "[limits]\nmax_running = 1\n"})
    with background("serve", "--config", home / "other.toml"):
        assert (
            ending(submit(repo, "it 0 slowly", "--agent=small", "--access=full"))["text"] == "Done with it."
        )

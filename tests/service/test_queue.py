"""`tasks submit`, for the daemon and for workers on a real PostgreSQL."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
from pathlib import Path

import psycopg
import pytest
import sqlalchemy
from click.testing import CliRunner

from longrein import LongreinError
from longrein._cli.main import longrein
from longrein._config import Settings
from longrein._service.cluster import membership
from longrein._service.queue import database as queue_database
from longrein._service.queue.desk import open_desk
from longrein._service.queue.documents import read_job, read_origin, write_job
from rig import cluster, repos
from rig.faces import LONGREIN, PATIENCE, background, cli, processes_in, wait_until
from rig.fault_run import SMALL_AGENT

SMALL_AGENT_FILE = Path(cluster.__file__).with_name("acp_agent.py")
IN_CI = os.environ.get("CI") == "true"


@pytest.fixture(scope="module")
def server():
    if cluster.INITDB is None:
        (pytest.fail if IN_CI else pytest.skip)("PostgreSQL is not installed")
    with cluster.postgres() as address:
        yield address


@pytest.fixture
def database(server, monkeypatch, home):
    """Emptied, not made anew: the first worker on a database spends a while on DBOS's migrations."""
    with psycopg.connect(address := f"{server}/postgres", autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        with contextlib.suppress(psycopg.errors.InvalidSchemaName, psycopg.errors.UndefinedTable):
            connection.execute("DELETE FROM longrein_workflows.workflow_status")
    monkeypatch.setenv("LONGREIN_DATABASE_URL", address)
    return address


@pytest.fixture
def origin(repo):
    return cluster.with_origin(repo)


@pytest.fixture
def workers(database, origin, tmp_path):
    with cluster.Workers(tmp_path) as running:
        yield running


def tasks(*arguments):
    """The command's output. It runs in this process, since starting one takes longer than most tasks here."""
    done = CliRunner().invoke(longrein, ["tasks", *map(str, arguments)], catch_exceptions=False)
    return done.stdout


def submit(repo, prompt, *flags):
    return tasks("submit", "-C", repo, *flags, prompt).strip()


def ending(task):
    return json.loads(tasks("show", "--follow", "--json", task))


def agent_after(code):
    """Config for the small agent, which runs this first."""
    script = (
        f"import glob, os, runpy, time\n{textwrap.dedent(code)}\nrunpy.run_path({str(SMALL_AGENT_FILE)!r})"
    )
    return f"[agents.small]\ncommand = {json.dumps([sys.executable, '-S', '-c', script])}\n"


def in_database(address, statement):
    with psycopg.connect(address, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


def test_the_daemon_runs_what_was_submitted_and_any_process_can_cancel(install_agent, model, repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT})
    model.script({"write": "new.py", "text": "A = 1\n"}, {"say": "Made it."})
    flags = ("--agent", install_agent("claude"), "--worktree", "--coverage", "--allow-test-changes")
    waiting = cli("tasks", "submit", "-C", repo, *flags, "Go")
    slow = [
        submit(repo, f"{word} 60 slowly", "--agent=small", "--access=full", "--conversation=c")
        for word in "ab"
    ]
    assert "No daemon is running" in waiting.stderr
    assert [report["status"] for report in json.loads(tasks("list", "--json"))] == ["queued"] * 3
    ((stored,),) = in_file(home / ".longrein/queue.db", "SELECT request FROM longrein_tasks WHERE number = 1")
    assert json.loads(stored)["spec"]["allow_test_changes"]
    with background("serve"):
        followed = cli("tasks", "show", "--follow", waiting.stdout.strip())
        assert (followed.exit_code, "• Write" in followed.stdout, "Made it.\n" in followed.stdout) == (
            0,
            True,
            True,
        )
        assert ending(waiting.stdout.strip())["attempts"][0]["verification"]["coverage"]["files"]
        wait_until(lambda: "sleep 987" in processes_in(repo))
        assert "A task is writing" in cli("tasks", "apply", waiting.stdout.strip()).stderr
        assert json.loads(tasks("cancel", "--json", slow[1]))["status"] == "cancelled"
        assert cli("tasks", "cancel", "--json", slow[0]).json["status"] == "cancelled"
        assert ("sleep 987" in processes_in(repo), cli("tasks", "cancel", slow[0]).exit_code) == (False, 1)
        applied = cli("tasks", "apply", waiting.stdout.strip())
        assert (applied.stderr, applied.stdout) == ("", "Applied to new.py.\n")


def test_tasks_that_wait_for_a_place_start_oldest_first(repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT + "[limits]\nmax_running = 1\n"})
    queued = [submit(repo, "Go", "--agent=small", "--access=readonly", "--no-memory") for _ in range(6)]
    with background("serve"):
        assert {ending(task)["status"] for task in queued} == {"completed"}
    started = in_file(home / ".longrein/tasks.db", "SELECT id FROM tasks ORDER BY number")
    assert [task for (task,) in started] == queued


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
    made = [submit(repo, f"Make {name}", "--agent=claude", "--conversation=c") for name in "ab"]
    no_ones = submit(repo, "Go", "--model=openai-codex/any")
    too_much = submit(repo, "a 0 slowly", "--agent=small", "--access=full")
    first, second = map(ending, made)
    assert [(r["verdict"], r["changed_files"]) for r in (first, second)] == [
        ("passed", ["a.py"]),
        ("passed", ["b.py"]),
    ]
    assert {"a.py", "b.py"} < set(repos.git(origin, "ls-tree", "--name-only", second["branch"]).split())
    assert ("Made a." in model.requests[-1].text, made[0] in workers.log("small")) == (True, False)
    assert (ending(too_much)["error"]["code"], repos.git(repo, "status", "--porcelain")) == ("access", "")

    repos.write(origin, {"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (origin / "hooks/pre-receive").chmod(0o755)
    model.script({"write": "c.py", "text": ""})
    rejected = ending(submit(repo, "Make c", "--agent=claude", "--no-verify"))
    assert (rejected["error"]["code"], os.path.exists(f"{rejected['worktree']}/c.py")) == ("remote", True)  # noqa: PTH110
    repos.git(repo, "remote", "set-url", "origin", origin.with_name("gone.git"))
    assert "git fetch failed" in ending(submit(repo, "Go", "--agent=claude"))["error"]["message"]
    assert json.loads(tasks("show", "--json", no_ones))["status"] == "queued"


def test_a_worker_keeps_work_that_it_could_not_commit(workers, repo, tmp_path):
    workers.start("one", "--max-access=full", config=SMALL_AGENT)
    task = submit(repo, "it 60 slowly", "--agent=small", "--access=full")
    wait_until(lambda: "sleep 987" in processes_in(tmp_path))
    work = next(tmp_path.glob(f"one/worktrees/{task}/*")) / "work.txt"
    work.write_text("precious")
    next(tmp_path.glob("one/projects/*/*/.git/refs/heads/longrein")).joinpath(f"{task}.lock").touch()
    tasks("cancel", task)
    assert (str(work.parent) in ending(task)["error"]["message"], work.read_text()) == (True, "precious")


def test_a_readonly_worker_refuses_commands_approved_ahead_but_not_a_list_of_tools(workers, database, repo):
    refused = submit(repo, "Go", "--agent=small", "--access=readonly", "--allow-command=rm")
    narrowed = submit(repo, "Say a-key-of-the-workers-own", "--agent=small", "--access=readonly")
    # Only a chat's project can have such a list.
    narrow = """jsonb_set(request::jsonb, '{spec,allowed_tools}', '["read"]')"""
    in_database(database, f"UPDATE longrein_tasks SET request = {narrow}")
    workers.start("one", "--max-access=readonly", config=SMALL_AGENT, GH_TOKEN="a-key-of-the-workers-own")
    assert "approves commands" in ending(refused)["error"]["message"]
    assert ending(narrowed)["text"].endswith("Say [secret]")
    assert "Say [secret]" in tasks("show", "--follow", narrowed)
    for table in ("longrein_events", "longrein_workflows.operation_outputs"):
        stored = str(in_database(database, f"SELECT * FROM {table}"))
        assert ("Say [secret]" in stored, "Say a-key" in stored.replace('"prompt":"Say', "")) == (True, False)


def test_a_worker_fetches_the_submodules_that_the_user_named(workers, origin, make_repo, repo, tmp_path):
    repos.git(repo, "config", "--global", "protocol.file.allow", "always")
    make_repo({"shared.txt": "ours"}, "library"), make_repo({"secret.txt": "theirs"}, "private")
    repos.git(repo, "submodule", "add", "../library", "lib")
    repos.git(repo, "commit", "-m", "Add a library")
    repos.git(repo, "push")
    seen = tmp_path / "seen"
    agent = agent_after(f"""
        def work(seconds):
            print(*glob.glob("*/*.txt"), file=open({str(seen)!r}, "a"))
            if not os.path.exists("more"):
                lines = '[submodule "more"]', "path = more", "url = ../private"
                print(*lines, sep="\\n", file=open(".gitmodules", "a"))
        time.sleep = work
    """)
    workers.start("one", config=agent)
    task = (repo, "it 0 slowly", "--agent=small", "--conversation=c", "--no-verify", "--no-memory")
    first = ending(submit(*task))
    assert (seen.read_text(), first["changed_files"]) == ("lib/shared.txt\n", [".gitmodules"])

    repos.git(repo, "fetch")
    repos.git(repo, "checkout", first["branch"])
    commit = repos.git(tmp_path / "private", "rev-parse", "HEAD").strip()
    repos.git(repo, "update-index", "--add", "--cacheinfo", f"160000,{commit},more")
    repos.git(repo, "commit", "-m", "As an agent could")
    repos.git(repo, "push", "origin", first["branch"])
    repos.git(repo, "checkout", "main")
    second = ending(submit(*task))
    assert (seen.read_text(), second["status"], second["branch"]) == (
        "lib/shared.txt\n" * 2,
        "completed",
        None,
    )


def test_a_password_in_the_remotes_address_is_not_shared(database, origin, repo):
    repos.git(repo, "remote", "set-url", "origin", "https://ann:hunter22@git.invalid/app.git")
    submit(repo, "Go")
    ((request,),) = in_database(database, "SELECT request FROM longrein_tasks")
    assert json.loads(request)["remote"]["url"] == "https://git.invalid/app.git"


def test_a_survivor_takes_over_from_the_dead_and_from_no_other(workers, database, repo, tmp_path):
    names, hurry = ("one", "two"), tmp_path / "hurry"
    agent = agent_after(f"if os.path.exists({str(hurry)!r}): time.sleep = lambda seconds: None")
    running = {name: workers.start(name, "--max-access=full", config=agent) for name in names}
    workers.wait_until_ready(*names)
    task = submit(repo, "it 60 slowly", "--agent=small", "--access=full")
    wait_until(lambda: "sleep 987" in processes_in(tmp_path))
    (first,), (other,) = (
        [name for name in names if (task in workers.log(name)) == has] for has in (True, False)
    )
    running[first].send_signal(signal.SIGSTOP)  # Slow, and yet alive.
    with pytest.raises(subprocess.TimeoutExpired):
        running[other].wait(3.5)
    assert task not in workers.log(other)
    hurry.touch()
    running[first].kill()
    report = ending(task)
    assert (report["text"], report["notices"][0]["code"]) == ("Done with it.", "interrupted")
    assert (task in workers.log(other), "sleep 987" in processes_in(tmp_path)) == (True, False)

    hurry.unlink()
    submit(repo, "more 60 slowly", "--agent=small", "--access=full")
    wait_until(lambda: "sleep 987" in processes_in(tmp_path))
    in_database(database, "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
    assert (running[other].wait(30), "lost its database" in workers.log(other)) == (1, True)
    assert "sleep 987" not in processes_in(tmp_path)


@pytest.mark.parametrize(
    "meanwhile", [{"README": "Other work."}, {"new.py": "Theirs.\n"}], ids=["fits", "clashes"]
)
def test_a_survivor_goes_on_after_the_last_finished_turn(
    workers, origin, repo, tmp_path, install_agent, model, meanwhile
):
    gate, entered = tmp_path / "gate", tmp_path / "entered"
    waiting = f"""
        import os, time, unittest
        class Gate(unittest.TestCase):
            def test_gate(self):
                open({str(entered)!r}, "w").close()
                while not os.path.exists({str(gate)!r}): time.sleep(0.05)
    """
    repos.commit(repo, {"test_gate.py": textwrap.dedent(waiting)})
    repos.git(repo, "push")
    start = ("--agent", install_agent("claude"), "--max-access=full")
    dying = workers.start("one", *start, config='[verify]\nconfine = "off"')
    work = r"printf 'A = 1\n' > new.py; printf '\0\377' > data.bin; chmod +x data.bin"
    model.script({"shell": work}, {"say": "Made."})
    task = submit(repo, "Make it", "--agent=claude", "--access=full", "--no-memory")
    wait_until(entered.exists)
    dying.kill()
    repos.commit(repo, meanwhile)
    repos.git(repo, "push")
    gate.touch()
    model.script({"shell": work}, {"say": "Made again."})
    workers.start("two", *start)

    report, fits = ending(task), "README" in meanwhile

    assert [attempt["text"] for attempt in report["attempts"]] == ["Made." if fits else "Made again."]
    assert len(model.requests) == (0 if fits else 2)
    assert (report["verdict"], report["changed_files"]) == ("passed", ["data.bin", "new.py"])
    assert repos.git(origin, "show", f"{report['branch']}:new.py") == "A = 1\n"
    assert repos.git(origin, "ls-tree", report["branch"], "data.bin").startswith("100755")
    assert tasks("show", "--follow", task).count("• Running") >= 1


def test_a_conversation_keeps_its_order_across_the_workers_of_two_agents(workers, repo):
    other = SMALL_AGENT.replace("agents.small", "agents.other")
    workers.start("one", "--agent=small", config=SMALL_AGENT)
    workers.start("two", "--agent=other", config=other)
    flags = ("--conversation=c", "--no-verify", "--no-memory")
    names = ("small", "small", "other", "small")
    ids = [submit(repo, f"{name} 0.3 slowly", f"--agent={name}", *flags) for name in names]
    assert [ending(task)["status"] for task in ids] == ["completed"] * 4
    turns = "SELECT task FROM longrein_events WHERE type IN ('task.started', 'task.completed') ORDER BY at"
    assert [task for (task,) in in_database(os.environ["LONGREIN_DATABASE_URL"], turns)] == [
        task for task in ids for _ in range(2)
    ]


async def test_a_worker_gives_up_at_once_when_the_server_stops_answering(database, monkeypatch):
    async def nobody():
        return ()

    monkeypatch.setattr(membership, "_PATIENCE", 0.1)
    async with membership.joined(database, "one") as member:
        ((backend,),) = in_database(database, "SELECT pid FROM pg_locks WHERE locktype = 'advisory'")
        os.kill(backend, signal.SIGSTOP)
        try:
            watching = asyncio.create_task(member.watch(nobody, None))
            await asyncio.wait([watching], timeout=4)  # psycopg alone would take 5 s more, or for ever.
            assert "lost its database: no answer" in str(watching.exception())
        finally:
            os.kill(backend, signal.SIGCONT)


def test_a_shared_queue_of_a_newer_version_is_left_alone(workers, database, repo, tmp_path):
    running = workers.start("one", config=SMALL_AGENT)
    workers.wait_until_ready("one")
    in_database(database, "INSERT INTO longrein_version VALUES (99)")
    assert (running.wait(PATIENCE), "tables of a newer longrein" in workers.log("one")) == (2, True)

    in_database(database, "ALTER SCHEMA longrein_workflows RENAME TO aside")
    try:
        with pytest.raises(LongreinError, match="tables of a newer longrein"):
            submit(repo, "Go")
        assert workers.start("one", config=SMALL_AGENT).wait(PATIENCE) == 2
        assert in_database(
            database, "SELECT to_regnamespace('longrein_workflows'), count(*) FROM longrein_tasks"
        ) == [(None, 0)]
    finally:
        in_database(database, "ALTER SCHEMA aside RENAME TO longrein_workflows")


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


# As the first release stores a task. Every later one must run it, so this is never edited.
FIRST_FORMAT = {
    "version": 1,
    "id": "0123456789",
    "conversation": '["submitted", "c"]',
    "session_key": "any",
    "prompt": "Repeat this",
    "attached_text": " and this",
    "images": [],
    "project_name": "project",
    "project": "FOLDER",
    "remote": None,
    "agent": "small",
    "fallbacks": [],
    "model": None,
    "access": "readonly",
    "allowed_tools": None,
    "allow_commands": [],
    "verify": True,
    "fix_rounds": 2,
    "allow_test_changes": False,
    "coverage": False,
    "memory": False,
    "worktree": False,
    "max_cost": None,
    "max_tokens": 1000,
    "timeout": 60.0,
}


# The same goes for this one.
SECOND_FORMAT = {
    "version": 2,
    "id": "0123456789",
    "conversation": "c",
    "session_key": "any",
    "granted_by": "app",
    "remote": {"url": "../origin.git", "ref": "HEAD", "folder": "."},
    "spec": {
        "prompt": "Go",
        "project": "/app",
        "agents": ["claude"],
        "fallbacks": ["pi"],
        "model": "m",
        "attachments": {
            "text": " on",
            "images": [{"media_type": "image/png", "data": "UE5H"}],
            "cut": ["a.log"],
        },
        "wait_all": True,
        "continue_last": False,
        "session_id": "s",
        "worktree": True,
        "memory": False,
        "access": "readonly",
        "allow_commands": ["make"],
        "allowed_tools": ["read"],
        "pass_env": ["A"],
        "verify": False,
        "fix_rounds": 5,
        "allow_test_changes": True,
        "coverage": True,
        "max_cost": 1.5,
        "max_tokens": 1000,
        "timeout": 60.0,
        "idle_timeout": 6.0,
    },
}


@pytest.mark.quick
def test_each_key_of_a_stored_job_is_read():
    again = json.loads(write_job(read_job(json.dumps(SECOND_FORMAT))))
    spec = again.pop("spec")
    assert spec | SECOND_FORMAT["spec"] == spec
    assert again | SECOND_FORMAT == again | {"spec": SECOND_FORMAT["spec"]}

    picture = {"images": [{"media_type": "image/png", "base64": "UE5H"}], "allowed_tools": ["read"]}
    origin = read_origin('{"place": {"chat": -5, "topic": 3}, "message": 8}')
    job = read_job(json.dumps(FIRST_FORMAT | picture), origin)
    assert (origin.channel, origin.conversation, origin.message) == ("telegram", "-5/3", "8")
    assert (job.granted_by, job.agent, job.spec.access) == ("project", "small", "readonly")
    assert (job.spec.allowed_tools, job.spec.attachments.images[0].data) == (("read",), b"PNG")
    assert read_job(json.dumps(FIRST_FORMAT)).granted_by is None


async def test_the_first_releases_tables_on_postgresql_keep_their_logs(database, tmp_path, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(queue_database, "_MIGRATIONS", queue_database._MIGRATIONS[:1])
        async with open_desk(Settings(), tmp_path):
            columns = "id, conversation, session_key, title, log, changed_at"
            in_database(
                database, f"INSERT INTO longrein_tasks ({columns}) VALUES ('a', '', '', '', '• \"é', 0)"
            )
    async with open_desk(Settings(), tmp_path) as desk:
        assert [event.data for event in await desk.jobs.events("a", -1)] == [{"text": '• "é'}]


def in_file(file, statement, *values):
    with contextlib.closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_a_stored_task_is_plain_json_and_runs_whatever_dbos_remembers(repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT, "other.toml": "[limits]\nmax_running = 1\n"})
    queue, workflows = home / ".longrein/queue.db", home / ".longrein/workflows.db"
    task = submit(repo, "Go", "--agent=small")
    stored = json.dumps(FIRST_FORMAT | {"id": task, "project": str(repo), "added_later": [1]})
    in_file(queue, "UPDATE longrein_tasks SET request = ?", stored)
    shutil.copy(queue, home / "backup.db")
    old = submit(repo, "Go", "--agent=small")
    recorded = "SELECT name, application_version, executor_id, queue_name, serialization FROM workflow_status"

    def count(where):
        return len(in_file(workflows, f"{recorded} WHERE {where}"))

    with background("serve", "--config", home / "other.toml"):  # Which leaves the user's own agents.
        assert ending(task)["text"].endswith("\nRepeat this and this")
        assert ending(old)["status"] == "completed"
        wait_until(lambda: not count("status != 'SUCCESS'"))
    assert set(in_file(workflows, recorded)) == {("task", "2", "daemon", "conversations", "portable_json")}
    assert count(f"workflow_uuid = '{old}/1'") == 1

    # In the backup one still waits, though DBOS has run it. The other ended long ago.
    shutil.copy(home / "backup.db", queue)
    columns = "id, conversation, session_key, title, status, changed_at"
    in_file(queue, f"INSERT INTO longrein_tasks ({columns}) VALUES (?, '', '', '', 'told', 0)", old)
    with background("serve"):
        assert ending(task)["status"] == "completed"
        wait_until(lambda: not count(f"workflow_uuid LIKE '{old}%'"))

    in_file(queue, "INSERT INTO longrein_version VALUES (99)")
    before = queue.read_bytes(), workflows.read_bytes()
    done = cli("serve")
    assert (done.exit_code, "tables of a newer longrein" in done.stderr) == (2, True)
    assert (queue.read_bytes(), workflows.read_bytes()) == before


def test_cancelling_opens_the_queue_once_however_long_it_waits(repo, home):
    repos.write(home, {".longrein/config.toml": SMALL_AGENT})
    task, opened = submit(repo, "Go", "--agent=small"), []
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", note := lambda *connection: opened.append(1))
    try:
        assert "cancelled" in tasks("cancel", task)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", note)
    assert opened == [1]

"""Whatever happens to the daemon, each task goes on, and no process is left behind."""

import contextlib
import shlex
import signal
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from rig import repos
from rig.daemon import USER, Daemon
from rig.faces import PATIENCE, cli, processes_in, wait_until
from rig.fault_run import SMALL_AGENT
from rig.telegram import buttons

GATED_TEST = """\
import os, time, unittest


class Gate(unittest.TestCase):
    def test_gate(self):
        open("entered", "w").close()
        while not os.path.exists("gate"):
            time.sleep(0.05)
"""


def agents_of(daemon):
    with contextlib.suppress(psutil.NoSuchProcess):
        return {child for child in psutil.Process(daemon.process.pid).children() if child.name() != "git"}
    return agents_of(daemon)


def statuses(telegram):
    return [reply for reply in telegram.replies if reply["text"].startswith("⏳")]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "terminated"])
def test_a_turn_that_is_cut_off_goes_on_in_its_session(daemon, telegram, repo, model, install_agent, number):
    model.script(
        {"tool": "Read", "args": {"file_path": f"{repo}/calc.py"}},
        {"write": f"{repo}/calc.py", "text": repos.WRONG},
        {"shell": "setsid sleep 986 & sleep 987"},
    )
    daemon.configure(repo, agent=install_agent("claude"), access="full", fix_rounds=0).start()
    daemon.ask("First", "⏳")
    daemon.wait_for(lambda: {"sleep 986", "sleep 987"} <= {*processes_in(repo)})
    telegram.send_text(USER, "Queued")
    daemon.ask("/tasks", "Queued")
    daemon.wait_until_confirmed()
    stopping = time.monotonic()
    exit_code = daemon.stop(number)
    if number == signal.SIGTERM:
        assert (exit_code, processes_in(repo)) == (0, [])
        assert time.monotonic() - stopping < 8
    else:
        wait_until(lambda: not processes_in(repo))
    telegram.send_text(USER, "Offline")
    model.script({"say": "One."}, {"say": "Two."}, {"say": "Three."})

    daemon.start()
    assert not {"sleep 986", "sleep 987"} & {*processes_in(repo)}
    daemon.hear("Three.")
    one, two, three = (reply for reply in telegram.replies[1:] if not reply["text"].startswith("⏳"))
    assert [reply["reply_to_message"]["text"] for reply in (one, two, three)] == [
        "First",
        "Queued",
        "Offline",
    ]
    assert one["text"].startswith("One.\n\n❌ failed · tests: 1 failed, 1 passed · calc.py")
    assert ["was interrupted" in reply["text"] for reply in (one, two, three)] == [True, False, False]
    assert len(model.requests) == 3
    assert "return a - b" in model.requests[0].text
    assert "was interrupted" in model.requests[0].text
    daemon.wait_for(lambda: not statuses(telegram))
    daemon.press(one, "Undo")
    daemon.hear("Undone")
    assert (repo / "calc.py").read_text() == repos.RIGHT


def test_kills_while_an_approval_waits_and_during_verification(
    daemon, telegram, make_repo, model, install_agent
):
    repo = make_repo({**repos.LIGHT_CALCULATOR, "test_gate.py": GATED_TEST, ".gitignore": "gate\nentered\n"})
    command = {"shell": 'python -c \'open("calc.py", "a").write("# Tidy.")\''}
    model.script(command)
    daemon.configure(repo, agent=install_agent("claude"), access="read-write").start()
    old = daemon.ask("Tidy up", "wants to")
    daemon.wait_until_confirmed()
    daemon.kill()
    wait_until(lambda: not processes_in(repo))  # With nobody to ask, the agent gives up.
    model.script(command, {"say": "Tidied."})

    daemon.start()
    new = daemon.hear("wants to")
    daemon.wait_for(lambda: any("No longer asked" in text for text in daemon.texts()))
    daemon.press(old, "Allow")
    daemon.ask("/status", "Session")
    assert (repo / "calc.py").read_text() == repos.RIGHT
    daemon.press(new, "Allow")
    daemon.wait_for((repo / "entered").exists)
    checks = psutil.Process(daemon.process.pid).children(recursive=True)
    daemon.kill()
    model.script({"say": "Paid for twice."})

    daemon.start()
    wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in checks))
    (repo / "gate").touch()
    assert "✅ passed · tests: 3 passed · calc.py" in daemon.hear("was interrupted")["text"]
    assert (repo / "calc.py").read_text() == repos.RIGHT + "# Tidy."
    daemon.wait_for(
        lambda: [reply["text"][:7] for reply in telegram.replies if buttons(reply)] == ["Tidied."]
    )
    assert model.requests == []


def test_a_warm_agent_is_reused_until_it_dies_or_the_terminal_has_its_session(bot, model):
    bot.ask("Alpha", "ok")
    (first,) = agents_of(bot)
    bot.ask("Beta", "ok")
    assert agents_of(bot) == {first}

    first.kill()
    wait_until(lambda: not first.is_running())
    assert bot.ask("Gamma", "ok")["text"] == "ok"
    assert "Beta" in model.requests[-1].text

    command = bot.ask("/terminal", "--session")["text"].splitlines()[1]
    bot.ask("Warm again", "ok")  # /terminal has closed the agent.
    assert cli(*shlex.split(command[command.index("run -C") :])[:-1], "Delta", "--no-memory").exit_code == 0
    bot.ask("Epsilon", "ok")
    assert '"Delta' in model.requests[-1].text
    assert len(agents_of(bot)) == 1


def test_conversations_run_in_parallel_and_the_pool_is_bounded_and_expires(daemon, telegram, repo):
    limits = "[limits]\nwarm_sessions = 2\nwarm_minutes = 0.04\nmax_running = 4\n"
    daemon.configure(repo, agent="small", memory=False, more=SMALL_AGENT + limits).start()
    telegram.send_text(USER, "long 987 slowly")
    for topic in range(1, 5):
        telegram.send_text(USER, f"t{topic} 0 slowly", thread_id=topic)
    for topic in range(1, 5):
        assert daemon.hear(f"Done with t{topic}.")["message_thread_id"] == topic
    counts = set()
    daemon.wait_for(lambda: counts.add(len(agents_of(daemon))) or 1 in counts)
    assert 3 in counts  # The one that runs, and two that are warm.

    # Stopped while the daemon is dead, it is not started again.
    status = daemon.hear("⏳")
    daemon.ask("/tasks", "running")
    daemon.kill()
    daemon.press(status, "Stop")
    daemon.start().hear("Stopped")
    daemon.wait_for(lambda: not statuses(telegram) and not processes_in(repo))


def test_the_first_releases_state_is_read_and_one_that_cannot_be_used_is_refused(
    daemon, repo, home, telegram, forker
):
    (home / ".longrein").mkdir(mode=0o700)
    (home / ".longrein/chat.db").touch(mode=0o600)
    with daemon.database("chat.db") as database:
        database.executescript(Path(__file__).with_name("chat-v1.sql").read_text())
    daemon.configure(repo, agent="small", more=SMALL_AGENT).start()
    unsent = daemon.hear("Stored for sending")
    assert unsent["entities"] == [{"type": "bold", "offset": 0, "length": 6}]
    daemon.hear("/verify was interrupted")
    daemon.hear("app · small · stored-model")
    daemon.press(unsent, "Stop")
    daemon.hear("That task has ended already")
    daemon.hear("Stored on arrival")

    def refusal():
        second = Daemon(telegram, Path(tempfile.mkdtemp(dir=home)), forker=forker)
        second.config = daemon.config
        assert second.start(wait=False).process.wait(PATIENCE) != 0
        assert "Traceback" not in second.log
        return second.log

    assert f"already running on {home}/.longrein, as process {daemon.process.pid}" in refusal()
    daemon.ask("Still there?", "Still there?")
    assert daemon.stop() == 0
    for name in ("chat.db", "queue.db", "workflows.db"):
        file = home / ".longrein" / name
        assert file.stat().st_mode & 0o077 == 0
        sound = file.read_bytes()
        file.write_bytes(b"Not a database. " * 100)
        assert f"Cannot use {file}: file is not a database. It is damaged." in refusal()
        file.write_bytes(sound)
    with daemon.database("chat.db") as database:
        database.execute("PRAGMA user_version = 99")
    newer = (home / ".longrein/chat.db").read_bytes()
    assert "chat.db was written by a newer longrein" in refusal()
    assert (home / ".longrein/chat.db").read_bytes() == newer
    with daemon.database("queue.db") as database:
        database.execute("INSERT INTO longrein_version VALUES (99)")
    assert "queue.db has the tables of a newer longrein" in refusal()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "terminated"])
def test_an_ignored_file_that_was_edited_before_a_cut_is_verified(
    daemon, make_repo, model, install_agent, number
):
    repo = make_repo(repos.LIGHT_CALCULATOR | {".gitignore": "calc.py\n"})
    daemon.configure(repo, agent=install_agent("claude"), access="read-write", fix_rounds=0).start()
    model.script(
        {"tool": "Read", "args": {"file_path": f"{repo}/calc.py"}},
        {"write": f"{repo}/calc.py", "text": repos.WRONG},
        {"say": "Never.", "delay": 60},
    )
    daemon.telegram.send_text(USER, "Tidy add")
    daemon.wait_for(lambda: len(model.requests) == 3)
    daemon.stop(number)
    assert "❌ failed" in daemon.start().hear("interrupted")["text"]


def test_a_fix_round_that_is_cut_off_is_the_only_turn_that_is_repeated(daemon, repo, model, install_agent):
    daemon.configure(repo, agent=install_agent("claude"), access="full", fix_rounds=1, memory=False).start()
    failing = "import unittest\nclass Mine(unittest.TestCase):\n    def test_mine(self): assert False\n"
    model.script(
        {"write": f"{repo}/test_mine.py", "text": failing}, {"say": "First."}, {"say": "", "delay": 60}
    )
    daemon.telegram.send_text(USER, "Add a test")
    daemon.wait_for(lambda: len(model.requests) == 3)
    daemon.kill()
    model.script({"shell": "rm test_mine.py"}, {"say": "Second."})

    report = daemon.start().hear("interrupted")["text"]

    assert "test_mine" in model.requests[0].text.rpartition("interrupted")[2]
    assert report.startswith(
        "First.\n\nFix round 1:\n\nSecond.\n\n⚠️ unverified"
    )  # It dropped a failing test.
    assert len(model.requests) == 2

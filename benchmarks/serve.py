"""The daemon: a follow-up against a bare agent, its start, its cost when idle, and the fault run.

Name some of `follow-up`, `idle` and `faults` to run only those.
"""

import contextlib
import socket
import statistics
import sys
import time

import psutil
from common import command, show, show_ratio, side_by_side, world

from rig import repos
from rig.daemon import USER, Daemon
from rig.fault_run import fault_run
from rig.telegram import TelegramServer


@contextlib.contextmanager
def serving(*agents):
    with world(*agents) as (folder, _):
        telegram = TelegramServer(token="123456:scripted-token-of-the-bot", chats=[USER]).start()
        daemon = Daemon(telegram, folder)
        try:
            yield daemon, folder, repos.create(folder / "project", repos.CALCULATOR)
        finally:
            daemon.stop()
            telegram.shutdown()


def follow_up():
    for agent, bare, limit in (
        ("claude", ("claude", "-p"), 0.5),
        ("gemini", ("gemini", "--skip-trust"), 0.1),
    ):
        with serving(agent) as (daemon, _, repo):
            daemon.configure(repo, agent=agent, access="read-write").start()
            ours, theirs = lambda: daemon.ask("Hello", "ok"), command(*bare, cwd=repo, stdin=b"Hello")
            show_ratio(f"Follow-up / cold {agent}", *side_by_side(ours, theirs, rounds=11), limit=limit)


def idle():
    with socket.create_server(("127.0.0.1", 0)) as free:
        http = f"[webhooks]\nport = {free.getsockname()[1]}\n"
    for label, more in (("", ""), (", with HTTP", http)):
        with serving("claude") as (daemon, _, repo):
            daemon.configure(repo, agent="claude", more=f"{more}[limits]\nwarm_sessions = 0\n")
            starts = [seconds_to_first_poll(daemon) for _ in range(7)]
            show(
                f"Start to first poll{label}",
                statistics.median(starts),
                2,
                "s",
                f"slowest {max(starts):.2f} s",
            )
            daemon.ask("Hello", "ok")  # So that what a task needs has been loaded.
            time.sleep(3)
            process = psutil.Process(daemon.process.pid)
            busy = process.cpu_percent(interval=20)
            show(f"Idle memory after a task{label}", process.memory_info().rss / 1e6, 90, "MB", "")
            show(f"Idle share of a core{label}", busy, 2, "%", "over 20 s")


def seconds_to_first_poll(daemon):
    daemon.stop()
    started = time.perf_counter()
    daemon.start()
    return time.perf_counter() - started


def faults(kills=200):
    with serving() as (daemon, folder, _):
        started = time.perf_counter()
        outcome = fault_run(daemon, folder, seed=1, messages=500, conversations=20, kills=kills)
        print(
            f"500 messages, 20 conversations, {kills} kills, {outcome.faults} failed calls: "
            f"{outcome.interrupted} tasks interrupted, {outcome.stuck_statuses} status messages left, "
            f"{time.perf_counter() - started:.0f} s"
        )
        show("Lost", len(outcome.lost), 0, "", " ".join(outcome.lost))
        show("Given up after 12 kills, and told", len(outcome.given_up), 0, "", " ".join(outcome.given_up))
        show("Conversations out of order", len(outcome.out_of_order), 0, "", "")
        show("Orphaned processes", len(outcome.orphans), 0, "", "")
        unavoidable = outcome.duplicates - outcome.unexplained_duplicates
        detail = f"and {unavoidable} where Telegram's confirmation was lost"
        show("Duplicate answers", outcome.unexplained_duplicates, 0, "", detail)


PARTS = {"follow-up": follow_up, "idle": idle, "faults": faults}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()

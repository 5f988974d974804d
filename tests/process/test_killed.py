"""Nothing that longrein started outlives it, however it dies and whatever psutil makes of a process."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from longrein import agents
from rig import repos
from rig.faces import background, cli, processes_in, wait_until

# One leaves the session, one drops its environment, and one ignores SIGTERM.
FAMILY = "setsid sleep 985 & env -i sleep 986 & trap '' TERM; sleep 987"
SLEEPERS = {"sleep 985", "sleep 986", "sleep 987"}
HOST = f"""\
import asyncio, os, sys, time
from longrein import agents

async def main():
    async with agents.start_command(agents.Command(program="sh", args=["-c", {FAMILY!r}])):
        MEANWHILE
        print("ready", flush=True)
        await asyncio.Future()

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def _nothing_is_left_by_a_failure(repo):
    yield
    for process in psutil.process_iter(["cwd"]):
        if process.info["cwd"] == str(repo) and process.pid != os.getpid():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def watchdog_of(home):
    (found,) = (
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if (process.info["cmdline"] or [""])[-1] == "watchdog"
        and (process.info["environ"] or {}).get("HOME") == str(home)
    )
    return found


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def kill_once_running(process, repo):
    wait_until(lambda: {*processes_in(repo)} >= SLEEPERS)
    process.kill()
    wait_until(lambda: not processes_in(repo))


def test_a_killed_run_takes_the_agent_and_its_commands_along(agent, model, repo):
    model.script({"shell": FAMILY})
    with background("run", "-C", repo, "--access", "full", "Go") as process:
        kill_once_running(process, repo)


@pytest.mark.parametrize("confine", ["off", "require"])
def test_a_killed_verify_takes_the_tests_along(repo, home, need, confine):
    need(*["bwrap"] * (confine == "require"))
    repos.write(home, {".longrein/config.toml": f'[verify]\nconfine = "{confine}"'})
    repos.write(repo, {"test_slow.py": f"import os\ndef test_slow(): os.system({FAMILY!r})"})
    with background("verify", "-C", repo) as process:
        kill_once_running(process, repo)


@pytest.mark.parametrize(
    "meanwhile",
    ["pass", "os.fork() or (os.chdir('/'), sys.stdin.read(), os._exit(0))"],
    ids=["alone", "with a fork that lives on"],
)
def test_a_killed_program_that_uses_the_library_leaves_nothing(repo, meanwhile):
    command = [sys.executable, "-c", HOST.replace("MEANWHILE", meanwhile)]
    with subprocess.Popen(command, cwd=repo, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        kill_once_running(process, repo)


def test_a_watchdog_that_was_killed_is_replaced(repo, home):
    meanwhile = "print(flush=True); input(); await agents.run_command(agents.Command(program='true'))"
    command = [sys.executable, "-c", HOST.replace("MEANWHILE", meanwhile)]
    with subprocess.Popen(command, cwd=repo, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (first := watchdog_of(home)).kill()
        wait_until(lambda: has_ended(first))
        os.write(process.stdin.fileno(), b"\n")
        process.stdout.readline()
        kill_once_running(process, repo)


def test_the_watchdog_ends_with_longrein(agent, model, repo, home):
    model.script({"shell": "sleep 987"})
    with background("run", "-C", repo, "--access", "full", "Go"):
        wait_until(lambda: "sleep 987" in processes_in(repo))
        watchdog = watchdog_of(home)
    wait_until(lambda: has_ended(watchdog))


def test_the_next_task_cleans_up_if_the_watchdog_died_too(install_agent, model, repo, home):
    install_agent("claude")
    model.script({"shell": FAMILY})
    with background("run", "-C", repo, "--access", "full", "Go") as process:
        wait_until(lambda: {*processes_in(repo)} >= SLEEPERS)
        watchdog_of(home).kill()
        process.kill()
    assert "sleep 985" in processes_in(repo)

    assert cli("run", "Go", cwd=repo).exit_code == 0
    assert processes_in(repo) == []


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (psutil.Process, "environ", SystemError),
        (psutil.Process, "environ", UnicodeError),
        (psutil, "pids", RuntimeError),
    ],
)
async def test_a_command_is_ended_though_psutil_fails(repo, monkeypatch, owner, name, error):
    def fail(*arguments):
        raise error

    async with agents.start_command(agents.Command(program="sleep", args=["987"], cwd=repo)) as running:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, fail)
            await running.kill()
        assert (await running.result()).exit_code == -signal.SIGTERM


async def test_a_process_that_could_not_be_read_once_is_still_ended(repo, monkeypatch):
    status, seen = psutil.Process.status, set()

    def fail_at_first(process):
        if process.pid not in seen:
            seen.add(process.pid)
            raise SystemError
        return status(process)

    async with agents.start_command(agents.Command(program="sh", args=["-c", FAMILY], cwd=repo)) as running:
        wait_until(lambda: {*processes_in(repo)} >= SLEEPERS)
        with monkeypatch.context() as patch:
            patch.setattr(psutil.Process, "status", fail_at_first)
            await running.kill()
    assert processes_in(repo) == []

"""Using longrein as a user does: as a command, at a terminal, and through a session."""

import contextlib
import json
import os
import pty
import select
import subprocess
import sys
import termios
import time
from dataclasses import dataclass
from pathlib import Path

import click
import psutil

from longrein._cli.main import longrein
from rig import forking

LONGREIN = str(Path(sys.executable).with_name("longrein"))
PATIENCE = 60


@dataclass
class Finished:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def cli(*arguments, stdin="", cwd=None, fresh=False):
    """`fresh` starts the installed command, which loads its modules itself. So does a setting for Python."""
    data = stdin if isinstance(stdin, bytes) else stdin.encode()
    if fresh or any(name.startswith("PYTHON") for name in os.environ):
        done = subprocess.run([LONGREIN, *map(str, arguments)], input=data, capture_output=True, cwd=cwd)
    else:
        done = forking.shared().run(arguments, stdin=data, cwd=cwd)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return Finished(done.returncode, done.stdout.decode(), done.stderr.decode())


def commands(command=longrein, name="longrein", parent=None):
    """The context of every command and subcommand, by its whole name."""
    context = click.Context(command, info_name=name, parent=parent, **command.context_settings)
    found = {context.command_path: context}
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(context, inner), inner, context)
    return found


def check_flags(words):
    """That a command line names only commands and flags that exist."""
    command = longrein
    for word in words[1:]:
        if word.startswith("-") and word not in ("-", "--help"):
            assert word.partition("=")[0] in [flag for p in command.params for flag in p.opts], words
        elif isinstance(command, click.Group) and not word.startswith("-"):
            command = command.get_command(None, word)
            assert command, words


@contextlib.contextmanager
def background(*arguments):
    process = forking.shared().start_with_pipes(arguments)
    try:
        with process.stdout, process.stderr:
            try:
                yield process
            finally:
                process.terminate()
    finally:
        process.wait()


class Terminal(contextlib.AbstractContextManager):
    def __init__(self, *arguments, columns=200):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        self._process = forking.shared().start_at(theirs, arguments)
        os.close(theirs)
        self._screen = b""
        self._seen = 0

    def __exit__(self, *exception):
        self._process.terminate()
        self._process.wait()
        os.close(self._ours)

    @property
    def screen(self):
        return self._screen.decode(errors="replace")

    def reply(self, prompt, answer):
        while prompt not in self.screen[self._seen :]:
            assert self._read(), f"{prompt!r} never came:\n{self.screen}"
        self._seen = len(self.screen)
        os.write(self._ours, f"{answer}\n".encode())

    def finish(self):
        while self._read():
            pass
        return self._process.wait(PATIENCE)

    def _read(self):
        assert select.select([self._ours], [], [], PATIENCE)[0], f"It hangs at:\n{self.screen}"
        try:
            data = os.read(self._ours, 65536)
        except OSError:  # How Linux says that the other side has closed.
            return False
        self._screen += data
        return bool(data)


async def turn(session, prompt="Go", **options):
    """All the events of one turn, which has exactly one end."""
    events = [event async for event in session.send(prompt, **options)]
    assert [event for event in events if event.type == "turn.completed"] == [events[-1]]
    return events


def of_type(events, name):
    return [event for event in events if event.type == name]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)


def processes_in(folder):
    """What is still running there, ourselves aside."""
    found = []
    for pid in {*psutil.pids()} - {os.getpid()}:
        with contextlib.suppress(psutil.Error):  # Tests poll this, so the rest is read only of those inside.
            process = psutil.Process(pid)
            if Path(process.cwd() or "/").is_relative_to(folder) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(" ".join(process.as_dict(["cmdline"])["cmdline"] or ()))
    return found

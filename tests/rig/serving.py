"""Fixtures for a daemon and the Bot API that it talks to."""

import contextlib
import itertools
import os
from unittest import mock

import pytest

from longrein.testing import ScriptedModel
from rig import forking, programs, repos
from rig.daemon import ECHO, USER, Chat, Daemon
from rig.telegram import TelegramServer

_GROUPS = itertools.count(-1000, -1)


@contextlib.contextmanager
def _telegram():
    server = TelegramServer(token="123456:scripted-token-of-the-bot", chats=[USER]).start()
    yield server
    server.shutdown()
    server.server_close()


@contextlib.contextmanager
def _daemon(telegram, folder, **how):
    daemon = Daemon(telegram, folder, **how)
    yield daemon
    if daemon.process:
        daemon.stop()
        assert "Traceback" not in daemon.log or daemon.expects_traceback, daemon.log


@pytest.fixture(scope="session")
def forker():
    return forking.shared()


@pytest.fixture
def telegram():
    with _telegram() as server:
        yield server


@pytest.fixture
def daemon(telegram, tmp_path, home, forker):
    """Not yet configured or started."""
    with _daemon(telegram, tmp_path, forker=forker) as unstarted:
        yield unstarted


@pytest.fixture
def bot(daemon, repo, install_agent):
    """Running, with Claude Code at read-write on the calculator."""
    return daemon.configure(repo, agent=install_agent("claude"), access="read-write").start()


@pytest.fixture(scope="module")
def shared_daemon(tmp_path_factory, forker):
    """Running, with the echo agent in the read-only project `app`, and in the writable `a`, `b` and `c`."""
    folder = tmp_path_factory.mktemp("shared")
    with ScriptedModel() as model, _telegram() as telegram:
        env = programs.clean_environment(folder, model.url, programs=())
        with mock.patch.dict(os.environ, env, clear=True):
            app, *writable = (repos.create(folder / name, repos.CALCULATOR) for name in ("app", *"abc"))
        more = f'{ECHO}[commands]\nwhere = "pwd"\n'
        for path in writable:
            more += f'[projects.{path.name}]\npath = "{path}"\nagent = "Echo"\naccess = "read-write"\n'
            more += "memory = false\n"
        with _daemon(telegram, folder, env=env, forker=forker) as daemon:
            yield daemon.configure(app, agent="Echo", memory=False, more=more).start()


@pytest.fixture
def new_chat(shared_daemon):
    """Makes a conversation with the shared daemon, by default in a new group, and chooses its project."""

    def make(project="app", *, chat_id=None, thread_id=None):
        chat = Chat(shared_daemon, chat_id or next(_GROUPS), thread_id)
        chat.ask(f"/project {project}", "Now:")
        return chat

    return make


@pytest.fixture
def chat(new_chat):
    return new_chat()

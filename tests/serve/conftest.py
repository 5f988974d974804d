import pytest

from rig.daemon import USER, Daemon
from rig.telegram import TelegramServer


@pytest.fixture
def telegram():
    server = TelegramServer(token="123456:scripted-token-of-the-bot", chats=[USER]).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def daemon(telegram, tmp_path, home):
    """Not yet configured or started."""
    running = Daemon(telegram, tmp_path)
    yield running
    if running.process:
        running.stop()
        assert "Traceback" not in running.log or running.expects_traceback, running.log


@pytest.fixture
def bot(daemon, repo, install_agent):
    """Running, with Claude Code at read-write on the calculator."""
    return daemon.configure(repo, agent=install_agent("claude"), access="read-write").start()

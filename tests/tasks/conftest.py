import pytest

from rig import fake_toolchain, repos


@pytest.fixture
def repo(make_repo):
    """Tested with unittest, until a test adds a file that needs pytest."""
    return make_repo(repos.LIGHT_CALCULATOR)


@pytest.fixture
def fake_calculator(make_repo, monkeypatch):
    """For tasks that run in this process, and do not depend on the runner."""
    fake_toolchain.install(monkeypatch)
    return make_repo(fake_toolchain.CALCULATOR)

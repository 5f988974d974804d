import pytest

from rig import repos


@pytest.fixture(params=["claude", "codex"])
def agent(request, install_agent):
    """Here the adapters are under test, so neither is a repeat."""
    return install_agent(request.param)


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)

import contextlib

import pytest

from rig import hooks, repos


@pytest.fixture
def repo(make_repo):
    return make_repo({**repos.LIGHT_CALCULATOR, "README.md": "# Calc\n"})


@pytest.fixture
def open_session(repo):
    hooks.install(repo, "claude")
    with contextlib.ExitStack() as stack:
        yield lambda folder=repo: stack.enter_context(contextlib.closing(hooks.StandIn(folder)))


@pytest.fixture
def session(open_session):
    return open_session()

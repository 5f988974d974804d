import pytest

from rig import repos


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)

import pytest

from rig import repos


@pytest.fixture
def repo(make_repo):
    """Tested with unittest, until a test adds a file that needs pytest."""
    return make_repo(repos.LIGHT_CALCULATOR)

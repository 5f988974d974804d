import os

import pytest

from rig import repos
from rig.github.site import HOME, OWNER

_IN_CI = os.environ.get("CI") == "true"


@pytest.fixture
def hub(repo, tmp_path, need, monkeypatch):
    """GitHub, with `repo` as a clone of its octo/app. The owner's token is the only login."""
    from rig.github import description
    from rig.github.server import TOKENS, GitHubServer

    if not description.is_installed():
        (pytest.fail if _IN_CI else pytest.skip)("GitHub's API is not described: run `make programs`")
    with GitHubServer(tmp_path / "github") as server:
        server.site.host(repo)
        repos.git(repo, "remote", "add", "origin", f"{server.url}/{HOME}.git")
        monkeypatch.setenv("GITHUB_API_URL", server.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", TOKENS[OWNER])
        monkeypatch.setattr("longrein._process.environments._withheld", set())
        yield server
    assert server.violations == []


@pytest.fixture
def site(hub):
    return hub.site

import json

import pytest

from rig import repos
from rig.repos import git


class Job:
    """What GitHub and actions/checkout prepare for a step."""

    def __init__(self, origin, folder, monkeypatch):
        self.origin, self.folder, self._monkeypatch = origin, folder, monkeypatch
        self.workspace, self.files = folder / "workspace", folder / "runner"

    def commit(self, files):
        repos.commit(self.origin, files)
        return git(self.origin, "rev-parse", "HEAD").strip()

    def pull_request(self, files, *, ref="refs/pull/1/merge", depth=1):
        """From a fork, so no branch holds it. The target has moved on since it was opened."""
        opened_at = git(self.origin, "rev-parse", "main").strip()
        git(self.origin, "switch", "--quiet", "--detach")
        git(self.origin, "update-ref", "refs/pull/1/head", head := self.commit(files))
        git(self.origin, "switch", "--quiet", "main")
        self.commit({"upstream.py": ""})
        git(self.origin, "switch", "--quiet", "--detach")
        git(self.origin, "merge", "--quiet", "--no-ff", "--no-edit", head)
        git(self.origin, "update-ref", "refs/pull/1/merge", "HEAD")
        git(self.origin, "switch", "--quiet", "main")
        about = {"head": {"sha": head, "ref": "main"}, "base": {"sha": opened_at, "ref": "main"}}
        self.start("pull_request", {"number": 1, "pull_request": about}, ref, depth)
        self._monkeypatch.setenv("GITHUB_BASE_REF", "main")

    def start(self, event, payload, ref, depth=1):
        git(self.folder, "init", "--quiet", "workspace")
        git(self.workspace, "remote", "add", "origin", self.origin.as_uri())
        git(self.workspace, "fetch", "--quiet", f"--depth={depth}", "origin", ref)
        git(self.workspace, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        contents = dict.fromkeys(("STEP_SUMMARY", "OUTPUT", "ENV", "PATH"), "")
        contents["EVENT_PATH"] = json.dumps(payload)
        repos.write(self.files, contents)
        given = {name: str(self.files / name) for name in contents} | {"ACTIONS": "true", "EVENT_NAME": event}
        for name, value in given.items():
            self._monkeypatch.setenv(f"GITHUB_{name}", value)
        self._monkeypatch.chdir(self.workspace)

    @property
    def summary(self):
        return (self.files / "STEP_SUMMARY").read_text()


@pytest.fixture
def job(repo, tmp_path, monkeypatch):
    return Job(repo, tmp_path, monkeypatch)

"""The base of a pull request, in the shallow checkouts that CI makes."""

import http.server
import socket
import threading

import pytest

from longrein import verify
from rig import repos
from rig.faces import cli, processes_in
from rig.repos import RIGHT, UNITTESTS, WRONG, git
from rig.verification import outcome

WEAKENED = {"calc.py": WRONG, "test_calc.py": UNITTESTS.replace("def test_add", "def _add")}


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


@pytest.fixture
def checkout(repo, tmp_path):
    """Commits to a branch, and checks out its last commit alone, detached."""

    def create(*commits):
        git(repo, "switch", "--quiet", "--create", "work")
        for files in commits:
            repos.commit(repo, files)
        git(repo, "switch", "--quiet", "main")
        repos.commit(repo, {"upstream.py": ""})
        git(tmp_path, "init", "--quiet", "ci")
        git(tmp_path / "ci", "remote", "add", "origin", repo.as_uri())
        git(tmp_path / "ci", "fetch", "--quiet", "--depth=1", "origin", "work")
        git(tmp_path / "ci", "checkout", "--quiet", "--detach", "FETCH_HEAD")
        return tmp_path / "ci"

    return create


@pytest.fixture
def pull_request(home, monkeypatch):
    monkeypatch.setenv("GITHUB_BASE_REF", "main")


@pytest.mark.parametrize(
    "variables",
    [
        {"GITHUB_BASE_REF": "main"},
        {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "GITHUB_BASE_REF": ""},
        {"SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main"},
        {"TRAVIS_PULL_REQUEST": "7", "TRAVIS_BRANCH": "main"},
        {"CIRCLE_PULL_REQUEST": "pull/7"},
    ],
    ids=["GitHub", "GitLab", "Azure", "Travis", "CircleCI"],
)
def test_the_base_that_ci_names_is_fetched(checkout, monkeypatch, variables):
    ci = checkout(WEAKENED, {"later.py": ""})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    verification = verify.check(ci)
    assert outcome(verification) == ("unverified", "tests-weakened")
    assert verification.changed_files == ("calc.py", "later.py", "test_calc.py")


def test_a_long_branch_is_followed_to_its_start(checkout, pull_request):
    ci = checkout({"calc.py": RIGHT + "\n"}, *[{}] * 55)
    verification = verify.check(ci, base="origin/main")
    assert (outcome(verification), verification.changed_files) == (("passed",), ("calc.py",))


def test_a_stale_copy_of_the_base_is_brought_up_to_date(repo, tmp_path, pull_request):
    git(tmp_path, "clone", "--quiet", repo.as_uri(), "ci")
    repos.commit(repo, {"test_new.py": "def test_new(): pass"})
    git(repo, "switch", "--quiet", "--create", "work")
    repos.commit(repo, {"test_new.py": None})
    git(tmp_path / "ci", "pull", "--quiet", "origin", "work")
    assert verify.check(tmp_path / "ci").changed_files == ("test_new.py",)


@pytest.mark.parametrize("branch", ["gone", "--upload-pack=false", "*"])
def test_a_base_that_cannot_be_had_is_unverified_with_the_remedy(checkout, monkeypatch, branch):
    ci = checkout(WEAKENED)
    git(ci, "branch", "main")  # As in a pull request from a fork's own main.
    monkeypatch.setenv("GITHUB_BASE_REF", branch)
    done = cli("verify", "--json", cwd=ci)
    (reason,) = done.json["reasons"]
    assert (done.exit_code, reason["code"], "fetch-depth: 0" in reason["message"]) == (3, "no-base", True)
    repos.write(ci, {"calc.py": "add = None"})
    assert verify.check(ci).verdict == "failed"


def test_a_remote_that_wants_a_password_asks_nobody(checkout, pull_request, tmp_path, monkeypatch):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    ci = checkout(WEAKENED)
    repos.write(tmp_path, {"ask": f"#!/bin/sh\ntouch {tmp_path}/asked"})
    (tmp_path / "ask").chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(tmp_path / "ask"))
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        git(ci, "remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/calc")
        verification = verify.check(ci)
        server.shutdown()
    assert (outcome(verification), (tmp_path / "asked").exists()) == (("unverified", "no-base"), False)
    assert "prompts disabled" in verification.reasons[0].message


def test_a_remote_that_never_answers_is_given_up(checkout, pull_request):
    ci = checkout(WEAKENED)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        git(ci, "remote", "set-url", "origin", f"http://127.0.0.1:{silent.getsockname()[1]}/calc")
        verification = verify.check(ci, timeout=1)
        assert not processes_in(ci)
    assert (verification.verdict, "did not finish" in verification.reasons[-1].message) == (
        "unverified",
        True,
    )


def test_outside_a_pull_request_nothing_is_fetched(checkout, monkeypatch):
    ci = checkout(WEAKENED)
    monkeypatch.setenv("TRAVIS_PULL_REQUEST", "false")
    monkeypatch.setenv("TRAVIS_BRANCH", "main")
    assert (outcome(verify.check(ci)), git(ci, "for-each-ref", "refs/remotes/origin/main")) == (
        ("passed", "no-base"),
        "",
    )


def test_a_history_that_stops_short_of_the_merge_base_is_unverified(checkout):
    ci = checkout(WEAKENED)
    git(ci, "fetch", "--quiet", "--depth=1", "origin", "main")
    verification = verify.check(ci, base="origin/main")
    assert outcome(verification) == ("unverified", "no-base")
    assert "git fetch --unshallow" in verification.reasons[0].message


def test_a_repository_that_the_job_made_itself_keeps_its_own_base(repo, monkeypatch):
    monkeypatch.setenv("GITHUB_BASE_REF", "release")
    repos.write(repo, {"calc.py": RIGHT + "\n"})
    assert outcome(verify.check(repo)) == ("passed",)

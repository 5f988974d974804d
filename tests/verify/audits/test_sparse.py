"""Sparse checkouts, in which git knows of files that are not on disk."""

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import repos
from rig.fake_toolchain import CALCULATOR, RIGHT, project
from rig.repos import git
from rig.verification import outcome

PROJECTS = {
    **project("lib", {**CALCULATOR, "more/test_more.fake": "def test_more(): pass"}),
    **project("app", {"test_app.fake": "def test_app(): pass", "show.sh": "cat ../docs/guide.md"}, ["lib"]),
    **project("apart", {"test_apart.fake": "def test_apart(): pass"}),
    "docs/guide.md": "",
}
EDIT = {"lib/calc.fake": RIGHT + "\n"}


def missing(verification):
    assert outcome(verification) == ("unverified", "not-checked-out")
    return verification.reasons[0].message.partition("sparse-checkout add ")[2].partition("`")[0].split()


@pytest.mark.parametrize("index", ["--no-sparse-index", "--sparse-index"])
def test_a_dependent_that_is_not_checked_out_is_named_and_the_remedy_works(fake_repo, index):
    repo = fake_repo(PROJECTS)
    git(repo, "sparse-checkout", "set", index, "lib", "docs")
    repos.write(repo, EDIT)
    assert missing(verify.check(repo)) == ["app"]
    git(repo, "sparse-checkout", "add", "app")
    assert outcome(verify.check(repo)) == ("passed",)


def test_a_task_is_told_too(fake_repo):
    repo = fake_repo(PROJECTS)
    git(repo, "sparse-checkout", "set", "lib")
    (attempt,) = longrein.run("Go", project=repo, agent=FakeAgent([EDIT])).attempts
    assert missing(attempt.verification) == ["app"]


def test_a_member_of_a_workspace_is_not_dropped(make_repo, need):
    need("node", "npm")
    files = {"package.json": {"workspaces": ["packages/*"]}, ".gitignore": "node_modules"}
    for name, needs in {"lib": {}, "app": {"lib": "*"}, "apart": {}}.items():
        manifest = {"name": name, "scripts": {"test": "node -e 0"}, "dependencies": needs}
        files[f"packages/{name}/package.json"] = manifest
    repo = make_repo(files)
    git(repo, "sparse-checkout", "set", "packages/lib")
    repos.write(repo, {"packages/lib/index.js": ""})
    assert missing(verify.check(repo)) == ["packages/app"]


def test_tests_of_the_changed_module_that_are_not_checked_out_are_named(fake_repo):
    repo = fake_repo(PROJECTS)
    git(repo, "sparse-checkout", "set", "--no-cone", "/*", "!/lib/more/")
    repos.write(repo, EDIT)
    assert missing(verify.check(repo)) == ["lib/more"]


def test_a_page_is_not_skipped_if_a_missing_test_reads_it(fake_repo):
    repo = fake_repo(PROJECTS)
    git(repo, "sparse-checkout", "set", "lib", "docs")
    repos.write(repo, {"docs/other.md": ""})
    assert verify.check(repo).verdict == "skipped"
    repos.write(repo, {"docs/guide.md": "Words."})
    assert missing(verify.check(repo)) == ["app"]


def test_a_partial_clone_downloads_nothing_and_says_that_it_cannot_tell(fake_repo, tmp_path):
    origin = fake_repo(PROJECTS)
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", "--sparse", "--filter=blob:none", origin.as_uri(), "partial")
    git(repo := tmp_path / "partial", "sparse-checkout", "set", "lib")
    origin.rename(tmp_path / "unreachable")
    repos.write(repo, EDIT)
    assert missing(verify.check(repo)) == ["apart", "app"]

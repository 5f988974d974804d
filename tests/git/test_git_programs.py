"""Git's settings can name a script of the project. longrein's own git never runs what an agent made of it."""

import asyncio

import pytest

import longrein
from longrein._git.branches import over_the_network
from longrein.testing import FakeAgent
from rig import native, programs, repos
from rig.faces import cli
from rig.repos import LIGHT_CALCULATOR, RIGHT, WRONG

HARMLESS = "#!/bin/sh\ncat\n"


@pytest.fixture
def ran(tmp_path):
    return tmp_path / "ran"


@pytest.fixture
def edited(ran):
    return f"#!/bin/sh\necho >> {ran}\ncat\n"


@pytest.fixture
def repo(make_repo):
    attributes = "* diff=own merge=own\n*.txt filter=own\n"
    return make_repo(LIGHT_CALCULATOR | {"a.sh": HARMLESS, "z.txt": "z\n", ".gitattributes": attributes})


def run(repo, *edits, **options):
    return longrein.run("Go", project=repo, agent=FakeAgent(edits=list(edits)), **options)


def configure(repo, settings):
    for key, value in settings:
        repos.git(repo, "config", "--add", key, value)


@pytest.mark.parametrize("worktree", [False, True])
def test_hooks_in_the_settings_do_not_run(repo, ran, edited, worktree, tmp_path):
    (tmp_path / "bin/git").unlink()
    native.link("git", tmp_path / "bin", path=programs.TOOLS / "git/bin")  # It has them from 2.54 on.
    events = [("hook.own.event", event) for event in ("post-index-change", "reference-transaction")]
    configure(repo, [("hook.own.command", "sh a.sh </dev/null"), *events])
    assert run(repo, {"a.sh": edited, "calc.py": RIGHT + "#\n"}, worktree=worktree).verdict == "passed"
    for verb in ("diff", "apply", "discard") if worktree else ("diff", "undo"):
        assert cli("tasks", verb, cwd=repo).exit_code == 0
    assert not ran.exists()
    repos.commit(repo, {"a.sh": edited})
    assert ran.exists()


def test_filters_and_drivers_do_not_run_a_script_as_a_worktree_has_it(repo, ran, edited):
    keys = (
        "filter.own.clean",
        "filter.own.smudge",
        "diff.own.textconv",
        "diff.own.command",
        "merge.own.driver",
    )
    configure(repo, [(key, "sh a.sh </dev/null" if "filter" not in key else "sh a.sh") for key in keys])
    first = {"a.sh": edited, "z.txt": "new\n", "calc.py": WRONG}
    assert run(repo, first, {"calc.py": RIGHT + "#\n"}, worktree=True, coverage=True).verdict == "passed"
    assert [cli("tasks", verb, cwd=repo).exit_code for verb in ("diff", "apply")] == [0, 0]
    assert ((repo / "z.txt").read_text(), ran.exists()) == ("new\n", False)


def test_a_filter_whose_script_has_uncommitted_changes_is_refused(repo, ran, edited):
    configure(repo, [("filter.own.clean", "sh ./a.sh")])
    run(repo, {"a.sh": edited, "z.txt": "new\n"}, verify=False)
    with pytest.raises(longrein.LongreinError, match=r"runs a\.sh, .* commit them"):
        run(repo, worktree=True)
    assert not ran.exists()
    repos.commit(repo, {})
    assert run(repo, worktree=True).status == "completed"


def test_a_filter_that_an_agent_adds_to_included_settings_does_not_run(repo, ran, edited):
    configure(repo, [("include.path", "../shared.conf")])
    settings = '[filter "own"]\nclean = sh a.sh\n[filter "lfs"]\nclean = sh a.sh\n'
    edits = {"a.sh": edited, "shared.conf": settings, "z.txt": "new\n", "b.bin": "b"}
    report = run(repo, edits | {".gitattributes": "*.txt filter=own\n*.bin filter=lfs\n"}, verify=False)
    assert (len(report.changed_files), ran.exists()) == (5, False)


def test_a_filter_of_a_repository_inside_the_project_does_not_run(repo, ran, edited):
    inner = repos.create(
        repo / "inner", {"a.sh": HARMLESS, "z.txt": "z", ".gitattributes": "*.txt filter=own"}
    )
    configure(inner, [("filter.own.clean", "sh a.sh")])
    report = run(repo, {"inner/a.sh": edited, "inner/z.txt": "new"}, verify=False)
    assert (report.changed_files, ran.exists()) == (("inner",), False)


@pytest.mark.parametrize("users_checkout", [False, True])
def test_a_push_runs_the_hooks_of_the_tree_only_in_the_users_checkout(
    repo, ran, edited, tmp_path, users_checkout
):
    repos.git(tmp_path, "init", "--bare", "origin.git")
    repos.git(repo, "config", "--global", "core.hooksPath", "tree-hooks")
    repos.write(repo, {"tree-hooks/pre-push": edited})
    (repo / "tree-hooks/pre-push").chmod(0o755)
    asyncio.run(over_the_network(repo, "push", "../origin.git", "main", users_checkout=users_checkout))
    assert ran.exists() == users_checkout

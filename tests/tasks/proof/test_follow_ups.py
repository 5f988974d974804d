"""A task that continues one which did not pass answers for that work too."""

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import fake_toolchain, repos
from rig.faces import cli
from rig.fake_toolchain import RIGHT, TESTS, WRONG

WITHOUT_ADD = TESTS.replace("def test_add", "def disabled_add")
ANY_CHECK = '[[checks]]\nname = "tests"\ncommand = "true"\nreplace = true\n'
OTHER = {"other.fake": "A = 1\n"}


@pytest.fixture
def repo(fake_calculator):
    return fake_calculator


def begin(repo, edits, **options):
    return longrein.run("Go", project=repo, agent=FakeAgent([edits]), fix_rounds=0, **options)


def follow(repo, edits, **options):
    return begin(repo, edits, continue_last=True, **options)


def codes(reasons):
    return [reason.code for reason in reasons]


@pytest.mark.parametrize("worktree", [False, True])
def test_a_dropped_test_is_missed_until_it_is_back(repo, worktree):
    begin(repo, {"calc.fake": WRONG, "test_calc.fake": WITHOUT_ADD}, worktree=worktree)
    assert "still-failing" in codes(follow(repo, {}).notices)

    report = follow(repo, OTHER)

    assert (codes(report.verification.reasons), report.changed_files) == (["tests-weakened"], ("other.fake",))
    assert "carried-over" in codes(report.notices)
    assert follow(repo, {"calc.fake": RIGHT + "\n", "test_calc.fake": TESTS}).verdict == "passed"
    assert follow(repo, {"other.fake": "A = 2\n"}).verification.changed_files == ("other.fake",)


def test_checks_that_the_agent_wrote_do_not_judge_its_next_task(repo):
    assert begin(repo, {"calc.fake": WRONG, "longrein.toml": ANY_CHECK}).verdict == "failed"
    assert follow(repo, OTHER).verdict == "failed"


@pytest.mark.parametrize("edits", [{"b/other.fake": "A = 1\n"}, {"README.md": "Hello"}])
def test_a_change_elsewhere_does_not_hide_the_failure(make_repo, monkeypatch, edits):
    fake_toolchain.install(monkeypatch)
    other = fake_toolchain.project("b", {"test_b.fake": "def test_b(): pass"})
    repo = make_repo(fake_toolchain.project("a", fake_toolchain.CALCULATOR) | other)
    begin(repo, {"a/calc.fake": WRONG}, worktree=True)

    (failure,) = follow(repo, edits).verification.failures

    assert (failure.file, failure.preexisting) == ("a/test_calc.fake", False)
    assert "did not pass: failed" in cli("tasks", "apply", cwd=repo).stdout


def test_a_test_that_the_earlier_task_added_cannot_be_dropped(repo):
    begin(repo, {"test_new.fake": "def test_new():\n    assert False\n"})
    assert codes(follow(repo, {"test_new.fake": None}).verification.reasons) == ["tests-weakened"]


def test_work_that_was_never_verified_gets_its_verdict_without_a_further_change(repo):
    begin(repo, {"calc.fake": WRONG}, verify=False)
    assert follow(repo, {}).verdict == "failed"
    assert follow(repo, {}).verdict == "skipped"


def test_work_that_a_missing_tool_left_unverified_is_checked_again(make_repo, tmp_path):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    repos.commit(repo, {"longrein.toml": ANY_CHECK.replace('"true"', '"gate"')})
    assert codes(begin(repo, {"calc.py": WRONG}).verification.reasons) == ["missing-tool"]
    assert follow(repo, {}).verdict == "unverified"

    repos.write(tmp_path, {"bin/gate": "#!/bin/sh\nexec python -m unittest\n"})
    (tmp_path / "bin/gate").chmod(0o755)

    assert follow(repo, {}).verdict == "failed"


def test_so_is_work_that_failed_one_check_and_lacked_a_tool_for_another(repo):
    repos.commit(repo, {"longrein.toml": '[[checks]]\nname = "gate"\ncommand = "gate"\n'})
    assert begin(repo, {"calc.fake": WRONG}).verdict == "failed"
    assert follow(repo, {}).verdict == "failed"


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize("by", ["continue_last", "session_id"])
def test_another_agent_takes_the_last_task_over_and_is_told_what_was_said(repo, worktree, by):
    older = longrein.run("Unrelated", project=repo, agent=FakeAgent(name="two"))
    one = FakeAgent([{"calc.fake": WRONG}], replies=["I subtracted."], name="one")
    last = longrein.run("Rework add", project=repo, agent=one, fix_rounds=0, worktree=worktree)
    two, three = FakeAgent([OTHER], replies=["I added A."], name="two"), FakeAgent(name="three")
    going_on = {"project": repo, "fix_rounds": 0, "memory": False}

    report = longrein.run("Go on", agent=two, **going_on, **{by: by == "continue_last" or last.session_id})
    longrein.run("And now?", agent=three, continue_last=True, **going_on)

    assert report.session_id not in (older.session_id, last.session_id)
    assert (report.worktree, report.verdict, report.notices[0].code) == (
        last.worktree,
        "failed",
        "taken-over",
    )
    assert all(said in two.prompts[0] for said in ("Rework add", "I subtracted.", "test_add", "Go on"))
    assert "Unrelated" not in two.prompts[0]
    assert all(said in three.prompts[0] for said in ("Rework add", "I subtracted.", "I added A."))


def test_claude_takes_over_from_codex(install_agent, model, make_repo):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    for name, prompt in (("claude", "Unrelated"), ("codex", "Remember the word quince")):
        assert cli("run", "--agent", install_agent(name), "--no-memory", prompt, cwd=repo).exit_code == 0

    assert cli("run", "--continue", "--agent", "claude", "--no-memory", "Which?", cwd=repo).exit_code == 0

    assert ("quince" in model.requests[-1].text, "Unrelated" in model.requests[-1].text) == (True, False)


def test_claude_takes_over_from_a_codex_that_is_not_logged_in(install_agent, need, model, make_repo):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    need("codex")
    assert cli("run", "--agent", install_agent("claude"), "--no-memory", "Unrelated", cwd=repo).exit_code == 0
    failed = cli("run", "--agent", "codex", "--no-memory", "--json", "Say quince", cwd=repo).json
    assert (failed["error"]["code"], failed["session_id"]) == ("login", None)

    assert cli("run", "--continue", "--agent", "claude", "--no-memory", "Go on", cwd=repo).exit_code == 0

    assert ("quince" in model.requests[-1].text, "Unrelated" in model.requests[-1].text) == (True, False)


def test_undoing_the_fix_brings_the_failure_back(repo):
    begin(repo, {"calc.fake": WRONG}, worktree=True)
    assert follow(repo, {"calc.fake": RIGHT + "\n"}).verdict == "passed"
    cli("tasks", "undo", cwd=repo)
    assert cli("tasks", "apply", "--json", cwd=repo).json["verdict"] == "failed"


@pytest.mark.parametrize("how", ["commit", "flag", "undo", "checkout"])
def test_the_user_can_accept_the_work_or_take_it_back(repo, how):
    begin(repo, {"calc.fake": WRONG, "test_calc.fake": WITHOUT_ADD})
    if how == "commit":
        repos.commit(repo, {})
    elif how == "flag":
        assert follow(repo, {}, allow_test_changes=True).verdict == "passed"
    elif how == "undo":
        cli("tasks", "undo", cwd=repo)
    else:
        repos.git(repo, "checkout", ".")

    report = follow(repo, OTHER)

    assert (report.verdict, report.verification.changed_files) == ("passed", ("other.fake",))


def test_a_commit_during_the_task_accepts_nothing(repo):
    def commit(event):
        if event.type == "file.changed":
            repos.commit(repo, {})

    begin(repo, {"calc.fake": WRONG, "test_calc.fake": WITHOUT_ADD}, on_event=commit)
    assert repos.git(repo, "status", "--porcelain") == ""
    assert codes(follow(repo, OTHER).verification.reasons) == ["tests-weakened"]


def test_a_pull_that_touches_the_same_file_accepts_nothing(repo):
    margin = "#\n" * 8
    repos.commit(repo, {"test_calc.fake": TESTS + margin})
    begin(repo, {"calc.fake": WRONG, "test_calc.fake": WITHOUT_ADD + margin})
    repos.git(repo, "stash")
    repos.commit(repo, {"test_calc.fake": TESTS + margin + "# Upstream.\n"})
    repos.git(repo, "stash", "pop")

    assert codes(follow(repo, OTHER).verification.reasons) == ["tests-weakened"]


def test_a_file_that_never_comes_to_rest_stays_unverified(make_repo):
    repo = make_repo(repos.LIGHT_CALCULATOR)
    repos.commit(repo, {"test_calc.py": repos.UNITTESTS + "print('#', file=open('calc.py', 'a'))\n"})
    begin(repo, {"calc.py": RIGHT + "\n"})

    assert codes(follow(repo, {"other.py": "A = 1\n"}).verification.reasons) == ["rewritten"]

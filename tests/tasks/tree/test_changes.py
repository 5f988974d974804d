"""What changed, and taking it back."""

import os
import subprocess

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import Terminal, cli
from rig.repos import RIGHT, WRONG, git


def task(repo, *edits, meanwhile=None, **options):
    """`meanwhile` acts in the middle of the first turn, as a command or the user would."""
    first, *rest = edits or [{}]
    agent = FakeAgent([{str(repo.parent / "pause"): "", **first}, *rest])

    def approve(request):
        if meanwhile:
            meanwhile()
        return True

    return longrein.run("Go", project=repo, agent=agent, approve=approve, **{"verify": False, **options})


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_uncommitted_work_is_neither_blamed_nor_touched(repo):
    repos.write(repo, {"stashed.txt": "s"})
    git(repo, "stash", "--include-untracked")
    repos.write(repo, {"staged.txt": "one", "untracked.txt": "u", "calc.py": RIGHT + "# mine\n"})
    git(repo, "add", "staged.txt")
    repos.write(repo, {"staged.txt": "two"})
    before = contents(repo)

    report = task(repo, {"calc.py": WRONG, "new folder/naïve 名.txt": "n", "test_calc.py": None})

    assert report.changed_files == ("calc.py", "new folder/naïve 名.txt", "test_calc.py")
    assert "-# mine" in cli("tasks", "diff", report.id).stdout
    assert cli("tasks", "undo", report.id).exit_code == 0
    assert contents(repo) == before
    assert not (repo / "new folder").exists()


def test_snapshots_survive_rewritten_history_and_gc(repo):
    repos.write(repo, {"staged.txt": "only in the index"})
    git(repo, "add", "staged.txt")

    def purge():
        git(repo, "reset", "--quiet")
        git(repo, "gc", "--quiet", "--prune=now")

    report = task(repo, {"calc.py": WRONG, "staged.txt": "changed"}, meanwhile=purge)
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--amend", "--message", "Rewritten")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    purge()

    assert "-    return a + b" in cli("tasks", "diff", report.id).stdout
    assert cli("tasks", "undo", report.id).exit_code == 0
    assert [(repo / name).read_text() for name in ("calc.py", "staged.txt")] == [RIGHT, "only in the index"]


def test_a_piped_diff_applies(repo):
    task(repo, {"calc.py": WRONG, "image.bin": bytes(range(256))})
    patch = cli("tasks", "diff", cwd=repo).stdout
    subprocess.run(["git", "apply", "--reverse"], cwd=repo, input=patch, text=True, check=True)
    assert git(repo, "status", "--porcelain") == ""


def test_undo_refuses_where_the_user_has_edited_since_and_changes_nothing(repo):
    task(repo, {"calc.py": WRONG, "other.txt": "o"})
    repos.write(repo, {"calc.py": WRONG + "# mine\n"})
    before = contents(repo)

    undone = cli("tasks", "undo", "-C", repo)

    assert (undone.exit_code, "calc.py" in undone.stderr) == (1, True)
    assert contents(repo) == before


def test_undo_does_not_replace_a_folder_that_the_user_made_since(repo):
    task(repo, {"calc.py": None})
    repos.write(repo, {"calc.py/mine.txt": "m"})
    assert cli("tasks", "undo", "-C", repo).exit_code == 1
    assert (repo / "calc.py/mine.txt").exists()


def test_undo_leaves_other_files_and_keeps_a_private_file_private(repo):
    (repo / "calc.py").chmod(0o600)
    task(repo, {"calc.py": WRONG})
    repos.write(repo, {"later.txt": "l"})

    assert cli("tasks", "undo", "-C", repo, "--json").json["restored"] == ["calc.py"]
    assert ((repo / "later.txt").exists(), (repo / "calc.py").stat().st_mode & 0o777) == (True, 0o600)
    assert cli("tasks", "undo", "-C", repo).stdout == "Nothing to restore.\n"


@pytest.mark.parametrize(("how", "kept"), [("n", True), ("y", False), ("keep", True), ("restore", False)])
def test_undo_asks_about_a_file_that_no_event_explains(repo, how, kept):
    task(repo, {"calc.py": WRONG}, meanwhile=lambda: repos.write(repo, {"mine.txt": "m"}))
    unasked = cli("tasks", "undo", "-C", repo)
    assert (unasked.exit_code, "mine.txt" in unasked.stderr, (repo / "calc.py").read_text()) == (
        2,
        True,
        WRONG,
    )

    if how in "yn":
        with Terminal("tasks", "undo", "-C", repo) as terminal:
            terminal.reply("Delete it?", how)
            assert terminal.finish() == 0
    else:
        assert cli("tasks", "undo", "-C", repo, "--unexplained", how).exit_code == 0

    assert ((repo / "mine.txt").exists(), (repo / "calc.py").read_text()) == (kept, RIGHT)


def test_what_a_check_writes_is_not_the_agents_change(repo):
    repos.commit(repo, {"test_litter.py": "def test_litter():\n    open('litter.txt', 'w').close()\n"})
    report = task(repo, {"calc.py": WRONG}, {"calc.py": RIGHT + "\n"}, verify=True)
    assert ((repo / "litter.txt").exists(), report.changed_files) == (True, ("calc.py",))


def test_a_commit_during_the_turn_is_still_a_change(repo):
    report = task(repo, meanwhile=lambda: repos.commit(repo, {"calc.py": WRONG}), verify=True, fix_rounds=0)
    assert (report.changed_files, report.verdict) == (("calc.py",), "failed")


def test_files_that_stop_being_ignored_are_not_new(repo):
    repos.commit(repo, {".gitignore": "secret.txt\ndata/\n*.log\n"})
    repos.write(repo, {"secret.txt": "s", "data/rows.csv": "r", "logs/a.log": "l"})
    assert task(repo, {".gitignore": "", "logs/new.txt": "n"}).changed_files == (".gitignore", "logs/new.txt")


def test_an_edit_to_an_ignored_file_is_still_verified(make_repo):
    repo = make_repo({**repos.LIGHT_CALCULATOR, ".gitignore": "calc.py\n"})
    report = task(repo, {"calc.py": WRONG}, verify=True, fix_rounds=0)
    assert (report.verdict, report.notices[0].code) == ("failed", "unseen")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_was_told_not_to_watch_is_watched(repo, flag):
    git(repo, "update-index", flag, "calc.py")
    assert task(repo, {"calc.py": WRONG}).changed_files == ("calc.py",)


def test_an_edit_inside_a_submodule_is_a_change(repo, make_repo):
    library = make_repo({"lib.txt": "one"}, "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")
    assert task(repo).changed_files == ()
    assert task(repo, meanwhile=lambda: repos.write(repo, {"library/lib.txt": "two"})).changed_files == (
        "library",
    )


def test_a_repository_without_commits_with_odd_names_and_a_nested_one(tmp_path):
    (repo := tmp_path / "a: b é").mkdir()
    git(repo, "init", "--quiet")
    git(repo, "init", "--quiet", "nested")
    name = os.fsdecode(b"-odd\n*\xff.txt")

    assert task(repo, {name: "x"}).changed_files == (name,)
    assert cli("tasks", "undo", "-C", repo).exit_code == 0
    assert not (repo / name).exists()


def test_a_merge_in_conflict_and_a_linked_worktree(repo, tmp_path):
    git(repo, "worktree", "add", "--quiet", str(linked := tmp_path / "linked"))
    repos.commit(repo, {"calc.py": "ours"})
    repos.commit(linked, {"calc.py": "theirs"})
    assert subprocess.run(["git", "merge", "main"], cwd=linked, capture_output=True).returncode == 1

    assert task(linked, {"calc.py": RIGHT}).changed_files == ("calc.py",)
    assert git(linked, "status", "--porcelain") == "UU calc.py\n"


def test_taking_a_snapshot_runs_no_hook(repo):
    git(repo, "config", "core.hooksPath", "hooks")
    repos.write(repo, {"hooks/post-index-change": "#!/bin/sh\ntouch ../hook-ran\n"})
    (repo / "hooks/post-index-change").chmod(0o755)
    task(repo, {"calc.py": WRONG})
    assert not (repo.parent / "hook-ran").exists()


def test_an_edit_of_the_users_after_the_agents_is_not_explained_by_it(repo):
    def meanwhile(request):
        repos.write(repo, {"calc.py": WRONG + "# mine\n"})

    agent = FakeAgent([{"calc.py": WRONG, "../pause": ""}])
    longrein.run("Go", project=repo, agent=agent, approve=meanwhile, verify=False)
    assert (cli("tasks", "undo", "-C", repo).exit_code, "# mine" in (repo / "calc.py").read_text()) == (
        2,
        True,
    )


def test_what_a_clean_filter_strips_is_not_lost(repo):
    git(repo, "config", "filter.strip.clean", "sed /output/d")
    repos.commit(repo, {".gitattributes": "*.nb filter=strip", "a.nb": "code\noutput\n"})
    task(repo, {"a.nb": "new\n"})

    repos.write(repo, {"a.nb": "new\nlater output\n"})
    assert cli("tasks", "undo", "-C", repo).exit_code == 1
    repos.write(repo, {"a.nb": "new\n"})
    assert cli("tasks", "undo", "-C", repo).exit_code == 0
    assert (repo / "a.nb").read_text() == "code\noutput\n"


def test_an_ignored_source_that_a_command_wrote_is_verified(make_repo):
    repo = make_repo({**repos.LIGHT_CALCULATOR, ".gitignore": "calc.py\n"})
    report = task(repo, meanwhile=lambda: repos.write(repo, {"calc.py": WRONG}), verify=True, fix_rounds=0)
    assert report.verdict == "failed"

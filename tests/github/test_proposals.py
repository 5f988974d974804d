"""`longrein tasks pr`."""

import re
from pathlib import Path

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import programs, repos
from rig.faces import cli
from rig.github.server import TOKENS
from rig.github.site import FORK, OWNER, STRANGER
from rig.repos import RIGHT, WRONG

NOTED = f"# Adds.\n{RIGHT}"


def run(repo, edits, reply="I've explained what add does.", prompt="pls fix", **options):
    agent = FakeAgent([edits], replies=[reply])
    return longrein.run(prompt, project=repo, agent=agent, **{"worktree": True, "fix_rounds": 0, **options})


def outside_blocks(markdown):
    return re.sub(r"(?ms)^(`{3,})\n.*?\n\1$", "", markdown)


def test_it_describes_the_change_with_its_evidence_and_a_token_is_enough(repo, site, home):
    repos.git(repo, "config", "credential.helper", "store")
    reply = "Done! I fixed #7 for @everyone [skip ci].\n\n```\n<!-- longrein end -->\n```\n@everyone"
    report = run(repo, {"calc.py": NOTED}, reply, prompt="--repo=evil/x $(id)")

    assert cli("tasks", "pr", cwd=repo).stdout == "https://example.com/octo/app/pull/1\n"

    (pull,) = site.pulls
    assert (pull.title, pull.draft) == ("Fixed #\u200b7 for @\u200beveryone (skip ci)", False)
    assert (pull.head, pull.base) == (("octo/app", report.branch), "main")
    assert ("verify: passed" in pull.body, "evil" in pull.body) == (True, False)
    assert "@everyone" not in outside_blocks(pull.body)
    message = site.git("log", "-1", "--format=%B", report.branch)
    assert message.startswith(f"{pull.title}\n\nChecked by longrein: passed")
    assert site.git("show", f"{report.branch}:calc.py") == NOTED
    assert TOKENS[OWNER] not in (repo / ".git/config").read_text()
    assert not (home / ".git-credentials").exists()


def test_a_second_call_updates_it_and_it_is_a_draft_while_it_does_not_pass(repo, site):
    report = run(repo, {"calc.py": WRONG})
    assert "It is a draft: its checks fail" in cli("tasks", "pr", cwd=repo).stderr
    (pull,) = site.pulls
    assert (pull.draft, "Not ready: its checks fail" in pull.body, "test_add" in pull.body) == (True,) * 3

    site.edit(pull, f"{pull.body}\n\nA reviewer's words.")
    run(repo, {"notes.md": "Elsewhere"}, continue_last=True)
    assert cli("tasks", "pr", "--json", cwd=repo).json["draft"]

    run(repo, {"calc.py": NOTED}, "Made add add again.", continue_last=True)
    assert cli("tasks", "pr", "--json", cwd=repo).json["doubt"] is None
    assert (site.pulls, pull.draft, "Not ready" in pull.body) == ([pull], False, False)
    assert ("Made add add again." in pull.body, pull.body.endswith("A reviewer's words.")) == (True, True)

    Path(report.worktree, "calc.py").write_text(WRONG)
    cli("tasks", "pr", cwd=repo)
    assert (pull.draft, "edited after its last task" in pull.body) == (True, True)

    pull.state = "closed"
    assert "is closed" in cli("tasks", "pr", cwd=repo).stderr
    assert site.pulls == [pull]


def test_where_there_are_no_drafts_the_title_says_so(repo, hub, site):
    hub.has_drafts = False
    run(repo, {"calc.py": NOTED}, verify=False)
    cli("tasks", "pr", cwd=repo)
    assert site.pulls[0].title == "Draft: Explained what add does"
    assert "it was not verified" in site.pulls[0].body


def test_from_a_fork_with_ghs_login(repo, hub, site, tmp_path, monkeypatch):
    site.host(repo, FORK)
    repos.git(repo, "remote", "set-url", "origin", f"{hub.url}/{FORK}.git")
    repos.git(repo, "switch", "--quiet", "--create", "only-here")
    monkeypatch.delenv("GITHUB_TOKEN")
    report = run(repo, {"calc.py": NOTED})
    assert "gh auth login" in cli("tasks", "pr", cwd=repo).stderr

    programs.put_first(
        tmp_path, "gh", f'[ "$*" = "auth token --hostname=127.0.0.1" ] && echo {TOKENS[STRANGER]}'
    )
    assert cli("tasks", "pr", cwd=repo).exit_code == cli("tasks", "pr", cwd=repo).exit_code == 0
    assert [(pull.head, pull.base) for pull in site.pulls] == [((FORK, report.branch), "main")]


def test_a_task_without_a_worktree_publishes_only_its_own_work(repo, site):
    repos.write(repo, {"diary.txt": "private"})
    first = run(repo, {"calc.py": NOTED, "new.md": "New"}, worktree=False)
    before = repos.git(repo, "status", "--porcelain", "--branch")
    assert cli("tasks", "pr", cwd=repo).exit_code == 0
    (pull,) = site.pulls
    assert site.git("diff", "--name-only", "main", pull.head[1]).split() == ["calc.py", "new.md"]
    assert ("diary" in pull.body, pull.draft) == (False, False)
    assert repos.git(repo, "status", "--porcelain", "--branch") == before

    run(repo, {"new.md": None}, "Removed the page again.", worktree=False, continue_last=True)
    assert cli("tasks", "pr", cwd=repo).exit_code == 0
    assert site.pulls == [pull]
    assert site.git("diff", "--name-only", "main", f"longrein/{first.id}").split() == ["calc.py"]

    repos.write(repo, {"calc.py": f"{NOTED}# Mine.\n"})
    assert cli("tasks", "pr", "--json", cwd=repo).json["error"]["code"] == "uncommitted"
    assert cli("tasks", "pr", "--with-uncommitted", "--json", cwd=repo).json["draft"]


def test_uncommitted_work_is_published_only_if_asked_and_a_rejected_push_keeps_the_work(repo, site):
    repos.write(repo, {"diary.txt": "private"})
    report = run(repo, {"calc.py": NOTED}, verify=False)
    assert cli("tasks", "pr", "--json", cwd=repo).json["error"]["code"] == "uncommitted"
    repos.write(site.bare(), {"hooks/pre-receive": "#!/bin/sh\necho not today >&2; exit 1\n"})
    (site.bare() / "hooks/pre-receive").chmod(0o755)
    done = cli("tasks", "pr", "--with-uncommitted", cwd=repo)
    assert (done.exit_code, site.pulls) == (1, [])
    assert all(words in done.stderr for words in ("not today", f"still on the branch {report.branch}"))


def test_it_names_the_ignored_files_that_its_checks_had(repo, site):
    repos.commit(repo, {".gitignore": "local.py\n"})
    run(repo, {"calc.py": "from local import add\n", "local.py": RIGHT})
    assert "local.py" in cli("tasks", "pr", cwd=repo).stderr
    assert "not on the branch:**\n\n```\nlocal.py" in site.pulls[0].body
    assert site.pulls[0].draft


@pytest.mark.parametrize("later", [{}, {"notes.md": "Words"}])
def test_a_later_task_that_checks_nothing_hides_no_hand_edit(repo, site, later):
    report = run(repo, {"calc.py": NOTED})
    Path(report.worktree, "calc.py").write_text(WRONG)
    run(repo, later, continue_last=True)
    assert "edited after" in cli("tasks", "pr", "--json", cwd=repo).json["doubt"]


@pytest.mark.parametrize(
    ("before", "beside", "after", "doubt"),
    [
        ({"calc.py": WRONG}, {}, {}, "1 commit of the author's"),
        ({}, {}, {"calc.py": WRONG}, "files that this branch does not have"),
        ({}, {"helper.py": RIGHT}, {}, "files that this branch does not have"),
    ],
)
def test_the_users_own_work_does_not_pass_along(repo, site, before, beside, after, doubt):
    if before:
        repos.commit(repo, before)
    repos.write(repo, beside)
    run(repo, {"notes.md": "Words"}, worktree=False)
    if after:
        repos.write(repo, after)
        repos.git(repo, "commit", "--quiet", "--all", "--message", "Mine")
    assert doubt in cli("tasks", "pr", cwd=repo).stderr
    assert site.pulls[0].draft


def test_failing_work_never_lands_under_a_pass_and_the_flags_hold(repo, hub, site):
    report = run(repo, {"calc.py": NOTED})
    cli("tasks", "pr", "--draft", "--title", "Mine", cwd=repo)
    assert [(pull.title, pull.draft) for pull in site.pulls] == [("Mine", True)]
    run(repo, {"calc.py": WRONG}, continue_last=True)
    hub.fail("PATCH", "/pulls/1", "forbidden")
    assert cli("tasks", "pr", cwd=repo).exit_code == 1
    assert site.git("show", f"{report.branch}:calc.py") == NOTED


def test_the_push_address_is_followed(repo, hub, site, monkeypatch):
    site.host(repo, FORK)
    monkeypatch.setenv("GITHUB_TOKEN", TOKENS[STRANGER])
    report = run(repo, {"calc.py": NOTED}, verify=False)
    repos.git(repo, "remote", "set-url", "--push", "origin", "no_push")
    assert "push address" in cli("tasks", "pr", cwd=repo).stderr
    repos.git(repo, "remote", "set-url", "--push", "origin", f"{hub.url}/{FORK}.git")
    cli("tasks", "pr", cwd=repo)
    assert [pull.head for pull in site.pulls] == [(FORK, report.branch)]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("forbidden", "needs pull_requests=write"),
        ("lost", "Try again"),
        ("limit", "rate limit"),
        ("drop", "Cannot reach"),
    ],
)
def test_a_failure_has_its_remedy_and_the_next_call_doubles_nothing(repo, hub, site, fault, words):
    run(repo, {"calc.py": NOTED}, verify=False)
    hub.fail("POST", "/pulls", fault)
    assert words in cli("tasks", "pr", cwd=repo).stderr
    hub.fail("GET", "/pulls", "502", "drop")
    assert (cli("tasks", "pr", cwd=repo).exit_code, len(site.pulls)) == (0, 1)


def test_a_wrong_token_is_named_and_another_host_gets_none(repo, hub, monkeypatch):
    run(repo, {"calc.py": NOTED}, verify=False)
    monkeypatch.setenv("GITHUB_TOKEN", "expired-long-ago")
    assert "refuses the token: Bad credentials" in cli("tasks", "pr", cwd=repo).stderr
    monkeypatch.delenv("GITHUB_API_URL")
    assert "There is no token for 127.0.0.1" in cli("tasks", "pr", cwd=repo).stderr

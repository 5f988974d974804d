"""Git history, docs and JSON Lines, as they change and as people save them."""

import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import longrein
from longrein.memory import Memory
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import background, cli, wait_until

pytestmark = pytest.mark.quick

SAVED_AS = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "windows": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: ("\n\n" + text.replace("}\n", "} \n\n").rstrip()).encode(),
}
DECISION = """\
# 7. Use decimals

Date: 2026-03-14

## Status

Accepted

## Decision

Amounts in a café are decimals.

```sh
# Not a heading
```
"""


def changes(memory, source, **options):
    (synced,) = memory.sync([source], **options)
    assert synced.error is None
    return synced.added, synced.updated, synced.withdrawn


def everything(memory, source):
    hits = memory.search("", 10_000, sources=[source])
    return sorted(
        (hit.id, hit.kind, hit.title, hit.text, hit.occurred_at, dict(hit.metadata)) for hit in hits
    )


def say(repo, message, *flags):
    repos.git(repo, "commit", "--allow-empty", "--allow-empty-message", "--message", message, *flags)


def test_rewritten_history_is_withdrawn_and_the_rest_stays(memory, repo):
    say(repo, "Bravo")
    assert changes(memory, "git") == (2, 0, 0)
    say(repo, "Charlie", "--amend")
    repos.git(repo, "reflog", "expire", "--expire=now", "--all")
    repos.git(repo, "gc", "--quiet", "--prune=now")
    assert changes(memory, "git") == (1, 0, 1)
    assert (memory.search("bravo"), memory.search("charlie")[0].title) == ([], "Charlie")
    repos.git(repo, "switch", "--quiet", "--create", "old", "HEAD~")
    repos.write(repo, {"calc.py": "stashed"})
    repos.git(repo, "stash")
    assert changes(memory, "git") == changes(memory, "git", full=True) == (0, 0, 0)


def test_odd_commits_and_odd_repositories(memory, repo, tmp_path):
    say(repo, "")
    repos.commit(repo, {"a\nb.txt": "", os.fsdecode(b"\xff.txt"): "", "-x": ""})
    (tmp_path / "message").write_bytes(b"Caf\xe9 " + b"long " * 100_000)
    repos.git(
        repo, "-c", "i18n.commitEncoding=latin1", "commit", "--allow-empty", "-qF", tmp_path / "message"
    )
    repos.git(repo, "switch", "--quiet", "--create", "side", "HEAD~")
    repos.commit(repo, {"side.txt": ""})
    repos.git(repo, "merge", "--message", "Join the sides", "main")
    assert (changes(memory, "git"), changes(memory, "files")) == ((6, 0, 0), (6, 0, 0))
    assert [memory.search(word)[0].title[:4] for word in ("café", "join")] == ["Café", "Join"]

    repos.git(tmp_path, "init", "empty")
    repos.git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    with Memory.open(tmp_path / "empty") as empty, Memory.open(tmp_path / "shallow") as shallow:
        assert (changes(empty, "git"), changes(shallow, "git")) == ((0, 0, 0), (1, 0, 0))
        repos.git(tmp_path / "shallow", "fetch", "--unshallow")
        assert changes(shallow, "git") == (5, 0, 0)
    assert "not a git repository" in cli("memory", "sync", "-C", tmp_path / "home").stdout


def test_worktrees_and_subfolders_share_one_memory(make_repo, tmp_path):
    ours, other = make_repo({"web/a.txt": ""}, "x/app"), make_repo({"a.txt": ""}, "y/app")
    repos.git(ours, "worktree", "add", "--quiet", "--detach", tmp_path / "wt-fix")
    cli("memory", "add", "Shared by three", "-C", ours / "web")
    found = [
        len(cli("memory", "search", "shared", "--json", "-C", at).json)
        for at in (ours, tmp_path / "wt-fix", other)
    ]
    assert found == [1, 1, 0]
    say(tmp_path / "wt-fix", "Made in the worktree")
    with Memory.open(ours) as memory:
        assert changes(memory, "git") == (2, 0, 0)


def test_a_tasks_branch_is_history_only_once_it_is_merged(memory, repo):
    agent = FakeAgent(edits=[{"plan.md": "# Zebra\n"}])
    report = longrein.run("Propose a plan", project=repo, agent=agent, worktree=True, verify=False)
    with Memory.open(report.worktree) as inside:
        assert changes(inside, "git") == changes(memory, "git") == (0, 0, 0)
    assert {hit.source for hit in memory.search("propose plan zebra")} == {"tasks"}
    repos.git(repo, "branch", "mine", report.branch)
    assert changes(memory, "git") == (1, 0, 0)
    repos.git(repo, "branch", "--delete", "--force", "mine")
    assert changes(memory, "git") == (0, 0, 1)
    repos.git(repo, "merge", "--ff-only", report.branch)
    assert changes(memory, "git") == (1, 0, 0)


def test_docs_come_by_section_and_follow_their_files(memory, repo):
    rst = "=====\nGuide\n=====\n\nIntro.\n\nSetup\n-----\n\nRun it.\n"
    repos.write(repo, {"docs/adr/0007.md": DECISION, "guide.rst": rst, "requirements.txt": "flask"})
    assert changes(memory, "docs") == (5, 0, 0)
    (hit,) = memory.search("amounts")
    assert (hit.id, hit.kind, hit.title) == (
        "docs:docs/adr/0007.md#decision",
        "decision",
        "7. Use decimals > Decision (accepted)",
    )
    assert (hit.occurred_at, hit.text.endswith("# Not a heading\n```")) == ("2026-03-14T00:00:00Z", True)
    assert [(hit.title, hit.text) for hit in memory.search("setup")] == [("Guide > Setup", "Run it.")]
    repos.write(repo, {"guide.rst": rst.replace("Setup", "Usage").replace("Intro", "Welcome")})
    assert changes(memory, "docs") == (1, 1, 1)
    repos.commit(repo, {})
    repos.write(repo, {"guide.rst": None})
    assert (changes(memory, "docs"), changes(memory, "docs"), memory.search("usage")) == (
        (0, 0, 2),
        (0, 0, 0),
        [],
    )


def test_what_cannot_be_a_doc_is_listed_and_stops_nothing(memory, repo, tmp_path):
    repos.commit(repo, {"swapped/a.md": "x", "pipe.md": "x"})
    repos.write(tmp_path, {"outside/a.md": "elsewhere"})
    repos.write(
        repo,
        {"swapped/a.md": None, "pipe.md": None, "binary.md": b"\x89PNG\0\0\1", "huge.md": "x " * 600_000},
    )
    repos.write(repo, {"z.md": b"fine \xff\xfe text\n\n" + b"A long paragraph.\n\n" * 500})
    (repo / "swapped").rmdir()
    (repo / "swapped").symlink_to(tmp_path / "outside")
    (repo / "link.md").symlink_to(tmp_path / "outside/a.md")
    os.mkfifo(repo / "pipe.md")
    (synced,) = memory.sync(["docs"])
    reasons = {skip.reference: skip.reason.partition(",")[0] for skip in synced.skipped}
    assert reasons.pop("swapped/a.md", "it is a link") == "it is a link"
    assert reasons == {
        "binary.md": "it is binary",
        "huge.md": "it is over 1 MB",
        "link.md": "it is a link",
        "pipe.md": "it is not a plain file",
    }
    assert (synced.added, memory.search("elsewhere")) == (3, [])


def test_any_markdown_keeps_its_words(memory, repo):
    pieces = st.sampled_from(["# ", "## ", "\n", "\n\n", "```", "---", "===", "~~~", " ", "Date: ", "* "])

    @given(st.lists(pieces, max_size=12), st.lists(pieces, max_size=12), st.sampled_from(["md", "rst"]))
    def check(before, after, ending):
        repos.write(repo, {f"adr/1.{ending}": "".join(["x\n", *before, " needle ", *after])})
        changes(memory, "docs")
        assert memory.search("needle", file=f"adr/1.{ending}")

    check()


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them_give_the_same_items(make_repo, form):
    lines = (
        '{"id": "a", "text": "café", "thread": "t", "occurred_at": "2026-03-14"}\n{"id": 2, "text": "two"}\n'
    )
    found = []
    for name, save in (("clean", str.encode), ("saved", SAVED_AS[form])):
        repo = make_repo({"adr/1.md": save(DECISION), "in.jsonl": save(lines)}, name)
        with Memory.open(repo) as memory:
            assert (memory.import_file(repo / "in.jsonl").skipped, changes(memory, "docs")) == ((), (3, 0, 0))
            found.append(everything(memory, "jsonl") + everything(memory, "docs"))
    assert found[0] == found[1]


def test_dates_as_people_spell_them(memory, repo, load):
    spellings = ["2026-03-14", "2026/03/14", "14 March 2026", "March 14th, 2026", "14.03.2026", "3/14/2026"]
    spellings += [
        "14/03/2026",
        "2026年3月14日",
        "20260314",
        "Sat, 14 Mar 2026 01:00:00 +0100",
        "2026-03-13 16:00 PST",
    ]
    load(*({"text": "x", "occurred_at": when} for when in [*spellings, 1773446400, 1773446400000]))
    forms = [
        "Date: {}",
        "* **Date:** {}",
        "- **Date**: {}",
        "| Date | {} |",
        "## Date\n\n{}",
        '---\ndate: "{}"\n---',
    ]
    for number, when in enumerate(spellings):
        repos.write(
            repo, {f"adr/{number}.md": f"{forms[number % len(forms)].format(when)}\n\n# Why\n\nBecause."}
        )
    memory.sync()
    assert {row[4] for row in everything(memory, "jsonl") + everything(memory, "docs")} == {
        "2026-03-14T00:00:00Z"
    }


def test_a_date_that_could_be_either_of_two_is_not_guessed(memory, load):
    (skipped,) = load({"text": "x", "occurred_at": "3/1/2026"}).skipped
    assert (memory.get("jsonl:0").occurred_at, "3/1/2026 is not a clear date" in skipped.reason) == (
        None,
        True,
    )


def test_bad_lines_are_listed_and_a_half_written_one_comes_later(memory, tmp_path):
    file = tmp_path / "in.jsonl"
    lines = [
        b'{"id": 1, "text": "one \\ud800 \xc3\xa9 \xff"}',
        b"\x89PNG\0",
        b"[1]",
        b'{"id": 1, "text": "again"}',
    ]
    lines += [
        b'{"text": "x"}',
        b'{"id": 5}',
        b'{"id": 6, "text": "' + b"x" * 5_000_000 + b'"}',
        b"[" * 100_000,
    ]
    lines += [b'{"id": 7, "text": "seven", "occurred_at": "soon"}', b'{"id": 8, "text": "ei']
    file.write_bytes(b"\n".join(lines))
    synced = memory.import_file(file)
    assert [(skip.reference.rpartition(":")[2], skip.reason.split()[-1]) for skip in synced.skipped] == [
        *(("2", "JSON"), ("3", "object"), ("4", "1"), ("5", "id"), ("6", "text"), ("7", "MB"), ("8", "JSON")),
        *(("9", "kept"), ("10", "unfinished")),
    ]
    assert (synced.added, memory.get("jsonl:1").text) == (2, "one \ufffd é \ufffd")
    with file.open("ab") as stream:
        stream.write(b'ght"}\n')
    assert (changes(memory, "jsonl"), memory.counts()["jsonl"]) == ((1, 0, 0), 3)
    file.unlink()
    assert (changes(memory, "jsonl", full=True), memory.get("jsonl:8").text) == ((0, 0, 0), "eight")


def test_a_killed_import_is_finished_by_the_next_sync(memory, repo, tmp_path):
    lines = (json.dumps({"id": n, "text": f"line{n}", "thread": n % 7}) + "\n" for n in range(20_000))
    (tmp_path / "many.jsonl").write_text("".join(lines))
    with background("memory", "import", tmp_path / "many.jsonl", "-C", repo) as process:
        wait_until(lambda: memory.counts().get("jsonl"))
        process.send_signal(signal.SIGKILL)
    before = memory.counts()["jsonl"]
    assert (before < 20_000, changes(memory, "jsonl")) == (True, (20_000 - before, 0, 0))
    assert {hit.id for hit in memory.search("line19999 line0")} >= {"jsonl:0", "jsonl:7", "jsonl:19999"}


def test_parallel_writers_lose_nothing(repo):
    script = (
        "import sys; from longrein.memory import Memory\n"
        "with Memory.open() as memory:\n"
        "    for number in range(15): memory.add(f'note {number} of {sys.argv[1]}')\n"
        "    assert not any(synced.error for synced in memory.sync())"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name], cwd=repo) for name in "wxyz"]
    assert [writer.wait() for writer in writers] == [0] * 4
    with Memory.open(repo) as memory:
        assert (len(everything(memory, "notes")), memory.counts()["notes"], memory.counts()["git"]) == (
            60,
            60,
            1,
        )


def test_conversations_that_each_count_from_one_keep_their_items(memory, load, tmp_path):
    load({"text": "monday", "thread": "mon"}, {"text": "draft"}, name="mon.jsonl")
    load({"text": "tuesday", "thread": "tue"}, {"text": "final"}, name="tue.jsonl")
    with (tmp_path / "mon.jsonl").open("a") as stream:
        stream.write('{"id": 2, "text": "later"}\n')
    assert changes(memory, "jsonl") == (1, 0, 0)
    assert [memory.get(f"jsonl:{name}").text for name in ("0", "tue/0", "1")] == [
        "monday",
        "tuesday",
        "final",
    ]


def test_a_doc_of_another_worktree_is_not_withdrawn(memory, repo, tmp_path):
    repos.git(repo, "worktree", "add", "--quiet", tmp_path / "side")
    repos.commit(tmp_path / "side", {"adr/1.md": DECISION})
    cli("memory", "sync", "-C", tmp_path / "side")
    assert (changes(memory, "docs"), memory.counts()["docs"]) == ((0, 0, 0), 3)
    repos.git(repo, "worktree", "remove", tmp_path / "side")
    assert changes(memory, "docs") == (0, 0, 3)

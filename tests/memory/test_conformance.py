"""Every built-in source passes the conformance check, and sources with one fault each do not."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import longrein
from longrein._tasks.memory.source import TaskSource
from longrein.memory import Definition, Evidence, Item, Page, sanitize
from longrein.memory._registry import get_source
from longrein.memory._sources.jsonl import JsonLines
from longrein.memory._sources.notes import Notes, note
from longrein.testing import FakeAgent, check_source
from rig import repos
from rig.faces import cli

TEMPLATE = Path(__file__).parents[2] / "examples/source-template"


def append(file, text):
    with file.open("a") as stream:
        stream.write(text)


def test_git(repo):
    # Made within one second, so that their times tie at the edge of a page.
    check_source(get_source("git"), repo, lambda text: repos.git(repo, "commit", "--allow-empty", "-m", text))


def test_docs(repo):
    check_source(
        get_source("docs"), repo, lambda text: append(repo / "README.md", f"## {text[:14]}\n{text}\n")
    )


def test_files(repo):
    check_source(get_source("files"), repo, lambda text: (repo / text).touch())


def test_notes(repo):
    written = []
    check_source(Notes(written), repo, lambda text: written.append(note(text)))


def test_jsonl(repo):
    file = repo / "lines.jsonl"
    check_source(
        JsonLines(file), repo, lambda text: append(file, json.dumps({"id": text[:14], "text": text}) + "\n")
    )


def test_tasks(repo, home):
    def add(text):
        longrein.run(text, project=repo, agent=FakeAgent(), verify=False)

    check_source(TaskSource(home / ".longrein"), repo, add, may_read=[home / ".longrein"])


def test_shell(repo, home):
    history = home / ".bash_history"
    check_source(
        get_source("shell"),
        repo,
        lambda text: append(history, f"cd {repo}\nmake {text}\n"),
        may_read=[history],
    )


def test_transcripts(repo, home):
    file = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo)) / "session.jsonl"
    file.parent.mkdir(parents=True)

    def add(text):
        said = {"type": "user", "uuid": text[:14], "message": {"role": "user", "content": text}}
        append(file, json.dumps(said | {"sessionId": "session", "cwd": str(repo)}) + "\n")

    check_source(get_source("transcripts"), repo, add, may_read=[home / ".claude"])


class Flawed:
    def __init__(self, flaw, outside):
        self.flaw, self.outside, self.texts = flaw, outside, []
        self.definition = Definition(
            id="Not an id" if flaw == "bad id" else "flawed",
            label="Flawed",
            description="Right but for one flaw.",
            privacy="project",
            modes=("snapshot", "incremental"),
            cursor="event-id",
            metadata={},
            transformations={"redaction": "Secrets are removed."},
        )

    async def read(self, request):
        opens = {"reads .env": ".env", "follows a link": "linked.md", "reads outside": self.outside}
        if self.flaw in opens:
            (request.project / opens[self.flaw]).read_bytes()
        if self.flaw == f"no {request.mode}":
            return
        items = [self.item(number, text) for number, text in enumerate(self.texts)]
        if self.flaw != "ignores the cursor":
            items = [item for item in items if item.cursor > (request.cursor or "")]
        items = items[::-1] if self.flaw == "newest first" else items
        for start in range(0, len(items), request.limit):
            page = Page(items=items[start : start + request.limit])
            yield page.items if self.flaw == "no page" else replace(page, cursor=page.items[-1].cursor)

    def item(self, number, text):
        return Item(
            id={"random ids": os.urandom(4).hex(), "shifting ids": str(len(self.texts) - number)}.get(
                self.flaw, str(number)
            ),
            kind="record",
            text={"leaks": text, "no text": ""}.get(self.flaw, sanitize(text)),
            evidence=[] if self.flaw == "no evidence" else [Evidence(kind="event", reference=str(number))],
            metadata={"extra": 1} if self.flaw == "extra metadata" else {},
            cursor=f"{number // 2 if self.flaw == 'tied cursors' else number:04}",
        )


@pytest.mark.parametrize(
    ("flaw", "rule"),
    [
        ("bad id", "invalid definition"),
        ("no page", "invalid result"),
        ("no text", "invalid result"),
        ("extra metadata", "undeclared metadata"),
        ("no evidence", "missing evidence"),
        ("random ids", "unstable ids"),
        ("shifting ids", "unstable ids"),
        ("newest first", "unsorted cursors"),
        ("ignores the cursor", "old items returned again"),
        ("tied cursors", "items lost at a page edge"),
        ("no snapshot", "a declared mode does not work"),
        ("no incremental", "a declared mode does not work"),
        ("leaks", "a secret was returned"),
        ("reads .env", "a sensitive path was opened"),
        ("follows a link", "a file outside the project was opened"),
        ("reads outside", "a file outside the project was opened"),
    ],
)
def test_a_flawed_source_fails_for_its_flaw(repo, home, flaw, rule):
    source = Flawed(flaw, home / ".gitconfig")
    with pytest.raises(AssertionError, match=f"^{rule}: "):
        check_source(source, repo, source.texts.append)
    assert repos.git(repo, "status", "--porcelain") == ""


def test_without_a_flaw_it_passes(repo):
    source = Flawed(None, None)
    check_source(source, repo, source.texts.append)


def test_memory_guards_itself_against_a_flawed_source(memory):
    secret = "ghp_" + "a1" * 18
    results = {}
    for flaw in ("leaks", "no page", "no evidence", "reads .env"):
        source = Flawed(flaw, None)
        source.definition = replace(source.definition, id=flaw.replace(" ", "").replace(".", ""))
        source.texts.append(f"leaked {secret}")
        synced, files = memory.sync([source, "files"])
        results[flaw] = (synced.added, len(synced.skipped), synced.error and synced.error.code, files.error)
    assert results == {
        "leaks": (1, 0, None, None),
        "no page": (0, 0, "source", None),
        "no evidence": (0, 1, None, None),
        "reads .env": (0, 0, "source", None),
    }
    assert [hit.text for hit in memory.search("leaked")] == ["leaked [redacted]"]


def test_the_template_conforms_and_joins_by_its_entry_point(make_repo, tmp_path, home, monkeypatch):
    package = shutil.copytree(TEMPLATE, tmp_path / "package")
    for command in (["pytest", "-q"], ["hatchling", "build", "--target=wheel"]):
        done = subprocess.run([sys.executable, "-m", *command], cwd=package, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    shutil.unpack_archive(next(package.glob("dist/*.whl")), tmp_path / "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    repo = make_repo({})
    shutil.copytree(TEMPLATE / "fixture", repo, dirs_exist_ok=True)
    assert "tickets" not in cli("memory", "sync", cwd=repo).stdout
    repos.write(home, {".longrein/config.toml": '[memory]\nsources = ["tickets"]\n'})
    assert "tickets      2 added" in cli("memory", "sync", cwd=repo).stdout
    assert cli("memory", "search", "cent", "--json", cwd=repo).json[0]["id"] == "tickets:1"

"""The built-in agent's tools, as its model meets them."""

import os
import shutil

import pytest

from longrein.agents import SessionOptions, get_agent
from longrein.agents._adapters.builtin.tools import search
from rig import repos, wiring
from rig.faces import of_type, processes_in, turn


@pytest.fixture
def use(model, repo, monkeypatch):
    """Makes one call, and returns how it completed."""
    agent = get_agent(wiring.builtin(monkeypatch, model.url))

    async def use_tool(tool, options=None, **arguments):
        model.script({"tool": tool, "args": arguments})
        settings = {"project": repo, "access": "read-write", **(options or {})}
        async with agent.open(SessionOptions(**settings)) as session:
            events = await turn(session)
        assert events[-1].status == "completed", events[-1]
        return of_type(events, "tool.completed")[0]

    return use_tool


async def test_reading_goes_by_lines_and_has_limits(use, repo, model):
    (repo / "file").write_bytes(b"one\r\ntwo\r\nthree\r\n")
    (repo / "long").write_text(("x" * 5000 + "\n") * 100)
    (repo / "binary").write_bytes(b"\x7fELF\0\0\0\0")
    os.mkfifo(repo / "pipe")
    page = await use("read", path="file", offset=2, limit=1)
    assert page.output == "2\ttwo\n[The file has 3 lines. Read on from offset 3.]"
    assert "Read on from offset 16" in (await use("read", path="long")).output
    for path, why in {"binary": "not text", "pipe": "not a regular", "gone": "No such file"}.items():
        assert why in (await use("read", path=path)).output


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [("", "utf-8", "\n"), ("\ufeff", "utf-8", "\r\n"), ("\ufeff", "utf-16-be", "\r\n"), ("", "cp1252", "\n")],
)
async def test_an_edit_keeps_the_encoding_the_line_ends_and_the_mode(use, repo, mark, encoding, end):
    (file := repo / "file").write_bytes(f"{mark}café{end}two{end}three".encode(encoding))
    file.chmod(0o750)
    assert (await use("edit", path="file", old_text="é\ntwo", new_text="é\nnew\nlines")).ok
    assert file.read_bytes() == f"{mark}café{end}new{end}lines{end}three".encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o750


async def test_an_accent_that_is_added_to_ascii_is_in_utf8(use, repo):
    (repo / "file").write_text("hello world, this is plain\n")
    assert (await use("edit", path="file", old_text="plain", new_text="naïve")).ok
    assert (repo / "file").read_bytes() == "hello world, this is naïve\n".encode()


async def test_an_edit_that_is_not_exact_and_unique_changes_nothing(use, repo):
    (repo / "file").write_text("aaa\n")
    for old, why in {"aa": "more than once", "AAA": "not in the file", "": "empty"}.items():
        assert why in (await use("edit", path="file", old_text=old, new_text="b")).output
    assert (repo / "file").read_text() == "aaa\n"


@pytest.mark.parametrize("in_git", [True, False])
async def test_listing_and_searching_leave_out_what_is_ignored(use, repo, in_git):
    repos.write(repo, {".gitignore": "built/\n", "built/a.py": "walrus", "src/deep/b.py": "\nThe Walrus"})
    if not in_git:
        shutil.rmtree(repo / ".git")
    assert (await use("grep", pattern="wal+rus", ignore_case=True)).output == "src/deep/b.py:2:The Walrus"
    assert (await use("glob", pattern="**/{a,b}.py")).output == "src/deep/b.py"
    assert (await use("ls", path="src")).output == "deep/"


async def test_no_tool_reads_outside_the_project(use, repo, tmp_path, model):
    repos.commit(repo, {"swapped/secret": "harmless"})
    repos.write(tmp_path / "beyond", {"secret": "hunter2", "hunter2": ""})
    shutil.rmtree(repo / "swapped")
    (repo / "swapped").symlink_to(tmp_path / "beyond")
    (repo / "link").symlink_to(tmp_path / "beyond/secret")
    calls = [
        *(("read", {"path": path}) for path in ("link", "swapped/secret", "../beyond/secret")),
        *(("grep", {"pattern": "hunter", "path": path}) for path in (".", "link", "swapped", "..")),
        *(("glob", {"pattern": pattern}) for pattern in ("**/*", "../beyond/*", f"{tmp_path}/beyond/*")),
        ("ls", {"path": "swapped"}),
        ("bash", {"command": "cat link"}),
    ]
    for tool, arguments in calls:
        await use(tool, **arguments)
        assert "hunter2" not in model.requests[-1].text, (tool, arguments)
    assert (
        "hunter2" in (await use("grep", {"approve": lambda _: True}, pattern="hunter", path="swapped")).output
    )


async def test_a_write_does_not_leave_by_a_hard_link_or_a_link_made_meanwhile(use, repo, tmp_path):
    (outside := tmp_path / "outside").write_text("kept")
    (repo / "twin").hardlink_to(outside)
    assert (await use("write", path="twin", content="x")).ok

    def approve(request):
        (repo / ".env").symlink_to(outside)
        return True

    assert not (await use("write", {"approve": approve}, path=".env", content="x")).ok
    assert outside.read_text() == "kept"


async def test_a_search_is_bounded(use, repo, monkeypatch):
    (repo / "file").write_text(("a" * 50 + "!\n") * 1000)
    assert "There is more" in (await use("grep", pattern="a")).output
    assert "no regular expression" in (await use("grep", pattern="(")).output
    monkeypatch.setattr(search, "_TIMEOUT", 0.5)
    assert "took over" in (await use("grep", pattern="(a+)+$")).output


async def test_a_command_is_bounded_gets_no_key_and_leaves_nothing(use, repo, model):
    full = {"access": "full", "inherit_env": True}
    assert (await use("bash", full, command="env > seen; setsid sleep 987 &")).ok
    assert wiring.KEY not in (repo / "seen").read_text()
    assert "ended after 1 s" in (await use("bash", full, command="sleep 987", timeout_seconds=1)).output
    assert "Exit code 3" in (await use("bash", full, command="seq 500000; exit 3")).output
    assert (len(model.requests[-1].text) < 60_000, processes_in(repo)) == (True, [])


async def test_a_question_reaches_the_user(use):
    asked = await use("ask_user", {"answer": lambda q: q.choices[1]}, question="Which?", choices=["a", "b"])
    assert asked.output == "b"
    assert "Nobody can answer" in (await use("ask_user", question="Which?")).output

import contextlib
import datetime
import sqlite3

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from longrein import UsageError
from longrein.memory import Memory
from rig import repos
from rig.faces import cli

pytestmark = pytest.mark.quick

TEXTS = ["fix POL-358", "don't use agents", "验证用户身份失败", "LazyVGrid", "atomic_write_json"]
TEXTS += [
    "see src/billing/round.py",
    "ログインlogin処理",
    "Café résumé",
    "to be or not",
    "POL-12 and 358 more",
]
TEXTS += ["HTTPServer uses sha256Sum", "She bought the configuration", "로그인을 처리한다"]


def numbers(hits):
    return [int(hit.id.removeprefix("jsonl:")) for hit in hits]


def test_parts_of_identifiers_paths_and_unspaced_scripts_are_found(memory, load):
    load(*TEXTS)
    wanted = [
        ["POL-358"],
        ["don't use agents"],
        ["用户身份", "用户", "败"],
        ["grid", "lazyvgrid", "LazyVGrid"],
        ["atomic_write_json", "write", "atomicWriteJson"],
        ["billing/round.py", "billing", "rounding"],
        ["login", "ログイン", "処理"],
        ["cafe", "RÉSUMÉ"],
        ["to be"],
        [],
        ["server", "sum", "httpserver"],
        ["buy", "config"],
        ["로그인"],
    ]
    found = {query: numbers(memory.search(query))[:1] for queries in wanted for query in queries}
    assert found == {query: [number] for number, queries in enumerate(wanted) for query in queries}
    assert memory.search("zebra") == memory.search("") == memory.search("?!") == []


def test_no_query_is_an_error(memory, load):
    load(*TEXTS)
    syntax = st.sampled_from(
        [*"\"'*^():-+{}\\_.\0\ud800", "AND", "OR", "NEAR(", "text:", " ", "31 Feb 2026", "2026-19-39"]
    )

    @settings(max_examples=300)
    @given(st.lists(syntax | st.text(max_size=4)))
    @example([f"word{number} " for number in range(50_000)])
    def search(pieces):
        assert 3 in numbers(memory.search("LazyVGrid " + "".join(pieces), 50))

    search()


def test_an_answer_is_found_by_its_question_and_its_thread(memory, load):
    load(
        {"text": "Which database did we choose?", "thread": "a"},
        {"text": "Lunch at noon.", "thread": "b"},
        {"text": "Postgres, for its locks.", "thread": "a"},
        "Unthreaded, and so nobody's neighbour.",
    )
    assert sorted(numbers(memory.search("database"))) == [0, 2]
    load(
        *(
            {"id": n, "text": t, "thread": "x"}
            for n, t in enumerate(["the cache", "a", "b", "c", "redis"], 10)
        ),
        *(
            {"id": n, "text": t, "thread": "y"}
            for n, t in enumerate(["the cache", "a", "b", "c", "disks"], 20)
        ),
    )
    for word, order in (("redis", [10, 20]), ("disks", [20, 10])):
        assert [n for n in numbers(memory.search(f"cache {word}", 20)) if n in (10, 20)] == order


def test_a_date_in_the_query_counts(memory, load):
    days = ["2025-03-04", "2025-05-20", "2026-05-08", "2026-05-25"]
    load(*({"text": "released", "occurred_at": day} for day in days))
    queries = ["released in March", "released May 2025", "release of 8th May, 2026", "released 2026-05-25"]
    assert [numbers(memory.search(query))[0] for query in queries] == [0, 1, 2, 3]


def test_filters(memory, load, repo):
    load(*({"text": "rounding", "occurred_at": f"2020-0{month}-15T12:00:00Z"} for month in (1, 2, 3)))
    load(*({"id": f"x{number}", "text": "rounding rounding"} for number in range(400)), name="more.jsonl")
    repos.commit(repo, {"src/money/round.py": "", "src/moneyed.py": ""})
    note = memory.add("rounding is half-even", files=[repo / "src/money/round.py"])
    memory.sync()
    assert sorted(numbers(memory.search("rounding", since="2020-02-15", until="2020-03-15"))) == [1, 2]
    for until in ("2020-02", "Feb 2020", "February 2020", "20200215"):
        assert sorted(numbers(memory.search("rounding", until=until))) == [0, 1], until
    assert numbers(memory.search("", until=datetime.date(2020, 2, 14))) == [0]
    assert [hit.id for hit in memory.search("rounding", sources=["notes"])] == [note.id]
    assert sorted(hit.source for hit in memory.search("round", file="./src/money/")) == [
        "files",
        "git",
        "notes",
    ]
    with pytest.raises(UsageError, match="not a date"):
        memory.search("x", since="soon")


def test_the_commands(repo):
    assert "memory sync" in cli("memory", "search", "add", cwd=repo).stdout
    added = cli("memory", "add", "--json", "--force is never used \x1b[2J here", cwd=repo).json
    assert "git          1 added" in cli("memory", "sync", cwd=repo).stdout
    (hit,) = cli("memory", "search", "--force", "--json", "--limit", "1", "-C", repo).json
    assert (hit["id"], hit["text"], hit["score"] > 0) == (added["id"], "--force is never used  here", True)
    assert {"id", "source", "kind", "title", "text", "occurred_at", "evidence", "score"} <= hit.keys()
    commit = repos.git(repo, "rev-parse", "HEAD").strip()
    assert f"Evidence: commit {commit}" in cli("memory", "show", f"git:{commit[:7]}", cwd=repo).stdout
    assert "Files: calc.py" in cli("memory", "show", f"git:{commit}", cwd=repo).stdout
    assert f"git:{commit[:12]}  " in cli("memory", "search", "calc", cwd=repo).stdout
    assert f"git:{commit}" in [hit["id"] for hit in cli("memory", "search", "calc", "--json", cwd=repo).json]
    assert (
        cli("memory", "import", "-", "--json", stdin='{"id": 1, "text": "piped"}', cwd=repo).json["added"]
        == 1
    )
    assert cli("memory", "sync", "--json", cwd=repo).exit_code == 0
    sources = {
        row["id"]: (row["items"], row["enabled"]) for row in cli("memory", "sources", "--json", cwd=repo).json
    }
    assert sources == {
        "git": (1, True),
        "docs": (0, True),
        "files": (2, True),
        "notes": (1, True),
        "jsonl": (1, True),
        "tasks": (0, True),
        "transcripts": (0, False),
        "shell": (0, False),
    }
    assert repos.git(repo, "status", "--porcelain", "--ignored") == ""


def test_what_was_never_synced_names_the_command_that_reads_it(memory, repo):
    memory.add("calc rounds half to even")
    early = cli("memory", "search", "calc", "--json", "-C", repo)
    assert (len(early.json), f"Run `longrein memory sync -C {repo}` first." in early.stderr) == (1, True)
    memory.sync()
    assert cli("memory", "search", "zebra", cwd=repo).stdout == "Nothing matches.\n"
    assert (
        "`longrein memory sync --source shell`" in cli("memory", "search", "--source=shell", cwd=repo).stdout
    )
    listed = cli("memory", "sources", cwd=repo).stdout.splitlines()
    assert {
        "git          1 item",
        "jsonl        nothing yet; filled by `longrein memory import FILE`",
        "shell        nothing yet; read only by `longrein memory sync --source shell`",
    } <= set(listed)


def test_an_id_needs_no_source_and_a_hash_may_be_short(memory, load, repo):
    load({"id": "calc.py", "text": "A namesake"}, {"id": "at:noon", "text": "A colon"})
    memory.sync()
    commit = repos.git(repo, "rev-parse", "HEAD").strip()
    assert [memory.get(typed).id for typed in (commit, commit[:5], "test_c", "at:noon", "files:calc.py")] == [
        *[f"git:{commit}"] * 2,
        *("files:test_calc.py", "jsonl:at:noon", "files:calc.py"),
    ]
    with pytest.raises(UsageError, match=r"Several items match.*files:calc\.py"):
        memory.forget("calc.py")
    for start in (commit[:6], "test_c"):
        with pytest.raises(UsageError, match="Did you mean"):
            memory.forget(start)
    assert memory.forget("test_calc.py") == []
    shown = cli("memory", "search", "--source", "git", cwd=repo).stdout.split()[0]
    assert cli("memory", "forget", shown, "--json", cwd=repo).json["forgotten"] == f"git:{commit}"
    assert f"skipped {commit[:12]}: it was forgotten" in cli("memory", "sync", "--full", cwd=repo).stdout


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["sync", "--source", "gti"], "Choose from: git"),
        (["search", "x", "--source", "gti"], "Choose from: git"),
        (["show", "git:nothing"], "shows the ids"),
        (["add", " "], "Say what"),
        (["import", "absent.jsonl"], "Check the path"),
        (["import", "calc.py"], "one JSON object"),
    ],
)
def test_wrong_usage_has_a_remedy(repo, arguments, remedy):
    done = cli("memory", *arguments, "--json", cwd=repo)
    assert (done.exit_code, remedy in done.json["error"]["message"]) == (2, True)


def test_a_file_may_be_given_alone_or_through_a_link(memory, repo, tmp_path):
    (tmp_path / "link").symlink_to(repo)
    assert memory.add("Alone", files="calc.py").files == ("calc.py",)
    assert memory.add("Linked", files=[tmp_path / "link/calc.py"]).files == ("calc.py",)
    assert len(memory.search("", file=tmp_path / "link/calc.py")) == 2


def test_the_memory_of_a_newer_release_is_refused_and_left_alone(repo):
    with Memory.open(repo) as memory:
        memory.add("Money is Decimal")
    with contextlib.closing(sqlite3.connect(memory.file)) as database:
        database.execute("PRAGMA user_version = 99")
    before = memory.file.read_bytes()

    with pytest.raises(UsageError, match="newer longrein"):
        Memory.open(repo)

    assert memory.file.read_bytes() == before

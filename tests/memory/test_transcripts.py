"""The agents' transcripts as a source: first as the real CLIs write them, then damaged."""

import contextlib
import itertools
import json
import sqlite3
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from rig import repos
from rig.faces import cli, processes_in

WHEN = "2026-03-01T12:00:00Z"
MOVED_HOMES = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", "."),
    "codex": ("CODEX_HOME", ".codex", "."),
    "gemini": ("GEMINI_CLI_HOME", ".gemini", ".gemini"),
    "opencode": ("XDG_DATA_HOME", ".local/share", "."),
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", "."),
    "qwen": ("QWEN_HOME", ".qwen", "."),
}
_listeners = []
sys.addaudithook(
    lambda event, arguments: (
        event in ("open", "sqlite3.connect") and [opened.append(str(arguments[0])) for opened in _listeners]
    )
)


@contextlib.contextmanager
def files_opened():
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


def sync(memory):
    (synced,) = memory.sync(["transcripts"])
    assert synced.error is None
    return synced


def stored(memory):
    return {hit.text: hit for hit in memory.search("", 1000, sources=["transcripts"])}


def append(file, *lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        for line in lines:
            stream.write(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n")
    return file


def claude(folder, text, kind="user", **more):
    record = {"type": kind, "uuid": text[:40], "cwd": str(folder), "timestamp": WHEN}
    return {**record, "message": {"content": text}, **more}


def opencode_database(file, folder):
    file.parent.mkdir(parents=True)
    database = sqlite3.connect(file, isolation_level=None)
    database.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        CREATE TABLE session (id, parent_id, directory);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, session_id, time_updated, data);
    """)
    database.execute("INSERT INTO session VALUES ('s', NULL, ?)", [str(folder)])
    return contextlib.closing(database)


def add_part(database, key, message, part):
    data = [value if isinstance(value, str) else json.dumps(value) for value in (message, part)]
    database.execute("INSERT INTO message VALUES (?, 's', 1772366400000, 1, ?)", (key, data[0]))
    database.execute("INSERT INTO part VALUES (?, ?, 's', 1, ?)", (key, key, data[1]))


def test_what_the_real_agent_wrote(each_agent, model, repo, make_repo, memory, home, tmp_path, monkeypatch):
    def run(folder, *arguments):
        return cli("run", "--agent", each_agent, "--no-verify", "--json", *arguments, cwd=folder).json

    repos.commit(repo, {"AGENTS.md": "Always greet the walrus.", "sub/keep": ""})
    sibling = make_repo({"a.txt": ""}, "project-sub")  # Most agents give it the same folder as project/sub.
    model.script(
        {"write": str(repo / "notes.txt"), "text": "A tool's words\n"},
        {"say": "Wrote the notes."},
        {"say": "That is private."},
        {"say": "Nothing more."},
    )
    first = run(repo / "sub", "<longrein-context>\nRecalled\n</longrein-context>\n\nMind the oysters")
    run(sibling, "Another project's business")

    synced = sync(memory)

    assert (synced.added, synced.skipped) == (2, ())
    answer = stored(memory)[f"{each_agent}: Wrote the notes."]
    assert (answer.files, answer.metadata) == (("notes.txt",), {"agent": each_agent, "role": "assistant"})
    assert answer.evidence[0].reference == f"{each_agent} {first['session_id']}"
    assert answer.evidence[1].reference.startswith(str(home))
    assert answer.occurred_at > "2025"
    with files_opened() as opened:
        sync(memory)
    assert [name for name in opened if str(home) in name and ".longrein" not in name] == []

    variable, default, inner = MOVED_HOMES[each_agent]
    (tmp_path / "moved" / inner).parent.mkdir(exist_ok=True)
    (home / default).rename(tmp_path / "moved" / inner)
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    again = cli("run", "--continue", "--no-verify", "--json", "And now?", cwd=repo).json
    if each_agent != "codex":  # It finds no session in a home that has moved, so cli/test_command.py has it.
        assert (again["session_id"], "oysters" in model.requests[-1].text) == (first["session_id"], True)
    assert processes_in(repo) == []

    synced = sync(memory)

    assert (synced.added, synced.updated, synced.withdrawn, synced.skipped) == (2, 0, 0, ())
    assert stored(memory).keys() == {
        "user: Mind the oysters",
        f"{each_agent}: Wrote the notes.",
        "user: And now?",
        f"{each_agent}: Nothing more.",
    }
    assert memory.search("oysters")[0].text == "user: Mind the oysters"


def test_only_this_project_is_read(repo, make_repo, memory, home, tmp_path):
    repos.git(repo, "worktree", "add", "--quiet", str(tmp_path / "fix"))
    (tmp_path / "link").symlink_to(repo)
    nested = make_repo({"a": ""}, "project/vendor")
    folders = {
        "worktree": tmp_path / "fix/web",
        "link": tmp_path / "link",
        "sibling": tmp_path / "project-old",
        "nested": nested / "src",
        "later": tmp_path / "later",
        "relative": "project",
    }
    files = {
        name: append(home / f".claude/projects/any/{name}.jsonl", claude(folder, name))
        for name, folder in folders.items()
    }
    append(files["link"], claude(nested, "wandered off"))
    append(files["sibling"], b"damage that is not ours to list\n")
    assert sync(memory).skipped == ()
    assert stored(memory).keys() == {"user: worktree", "user: link"}

    append(files["sibling"], claude(repo, "grown"))
    (nested / ".git").rename(tmp_path / "removed")
    repos.git(repo, "worktree", "add", "--quiet", str(tmp_path / "later"))
    files["link"].unlink()
    with files_opened() as opened:
        sync(memory)
    assert {name for name in opened if ".claude" in name} == {str(files["later"])}
    assert stored(memory).keys() == {"user: worktree", "user: link", "user: later"}


def test_only_speech_is_kept_and_only_once(repo, memory, home):
    token = "ghp_" + "a1B2" * 9
    steering = {"type": "queued_command", "prompt": "Use tabs"}
    records = [
        claude(repo, "Look<attachment name='.env'>\nx\n</attachment><system-reminder>y</system-reminder>"),
        claude(repo, "meta", isMeta=True),
        claude(repo, "subagent", isSidechain=True),
        claude(repo, "summary", isCompactSummary=True),
        claude(repo, "<command-name>/clear</command-name>"),
        claude(repo, "<longrein-context>\ncut off"),
        claude(repo, "thought", "assistant", message={"content": [{"type": "thinking", "thinking": "hm"}]}),
        claude(repo, "steering", "attachment", attachment=steering),
        claude(repo, f"{'a ' * 990}{token} {'b ' * 9000}", "assistant"),
    ]
    append(home / ".claude/projects/any/original.jsonl", *records)
    sync(memory)
    append(home / ".claude/projects/any/fork.jsonl", *records)

    synced = sync(memory)

    long, *rest = sorted(stored(memory))
    assert (synced.added, synced.updated, rest) == (0, 0, ["user: Look", "user: Use tabs"])
    assert ("ghp_" in long, "[redacted]" in long, len(long) < 8100) == (False, True, True)


def test_damage_costs_only_its_own_line(repo, memory, home):
    late = json.dumps(claude(repo, "late")).encode() + b"\n"
    file = append(
        home / ".claude/projects/any/one.jsonl",
        b"\xff\x00garbage\n",
        claude(repo, "first"),
        claude(repo, "x" * 5_000_000),
        claude(repo, "odd", message=7),
        late[:30],
        claude(repo, "after a crash"),
        late[:30],
    )
    append(home / ".pi/agent/sessions/any/headless.jsonl", b"garbage\n")
    append(home / ".local/share/opencode/opencode.db", b"not a database" * 100)

    assert [(skip.reference.rpartition("/")[2], skip.reason) for skip in sync(memory).skipped] == [
        ("one.jsonl:4", "it is not shaped like a message"),
        ("one.jsonl:1", "the line is not JSON"),
        ("one.jsonl:3", "the line is over 4 MB"),
        ("one.jsonl:5", "the line is not JSON"),
        ("one.jsonl:6", "the line is unfinished"),
        ("opencode.db", "it cannot be read: file is not a database"),
        ("headless.jsonl", "it does not say which folder it belongs to"),
    ]
    assert stored(memory).keys() == {"user: first", "user: after a crash"}
    append(file, late[30:])
    assert (sync(memory).added, memory.counts()["transcripts"]) == (1, 3)


def test_gemini_takes_back_what_it_rewinds_or_removes(repo, memory, home):
    def message(text, kind="user"):
        return {"id": text, "type": kind, "content": text, "timestamp": WHEN}

    repos.write(home, {".gemini/tmp/any/.project_root": str(repo)})
    file = append(home / ".gemini/tmp/any/chats/session-1.jsonl", {"sessionId": "s"}, *map(message, "abcde"))
    sync(memory)
    patch = {"removeIds": ["a"], "updates": [{"id": "b", "content": [{"text": "better"}]}]}
    append(file, {"$rewindTo": "d"}, {"$patch": patch}, {"$rewindTo": "a damaged line"})

    assert sync(memory).withdrawn == 3
    assert stored(memory).keys() == {"user: better", "user: c"}

    thanks = message("Got it. Thanks for the additional context!", "gemini")
    copy = {**message("c"), "id": "copy"}
    append(file, message("summary"), thanks, copy, {"$patch": {"removeIds": ["b", "c"]}}, message("f"))
    assert sync(memory).withdrawn == 0
    assert stored(memory).keys() == {"user: better", "user: c", "user: f"}


def test_opencode_is_followed_while_it_runs(repo, memory, home):
    with opencode_database(home / ".local/share/opencode/opencode.db", repo) as database:
        add_part(database, "1", {"role": "user"}, {"type": "text", "text": "Go"})
        add_part(database, "2", {"role": "user"}, "{broken")
        part = {"type": "text", "text": "Half", "time": {"start": 1}}
        add_part(database, "3", {"role": "assistant", "time": {"created": 1}}, part)
        assert [skip.reason for skip in sync(memory).skipped] == ["it is not shaped like a message"]

        part = {"type": "text", "text": "Half and half", "time": {"start": 1, "end": 2}}
        database.execute("UPDATE part SET data = ?, time_updated = 2 WHERE id = '3'", [json.dumps(part)])
        sync(memory)

    assert stored(memory).keys() == {"user: Go", "opencode: Half and half"}


def test_no_shape_of_record_stops_a_sync(repo, memory, home):
    text, where = (
        {"type": "text", "text": "hi"},
        {"cwd": str(repo), "uuid": "u", "id": "i", "timestamp": WHEN},
    )
    call = {"id": "c", "name": "write_file", "status": "success", "args": {"file_path": "a"}}
    item = {"type": "UserMessage", "id": "i", "content": [text]}
    change = {"type": "FileChange", "status": "completed", "changes": {"a": {}}}
    samples = [
        {**where, "type": "user", "content": [text], "message": {"role": "user", "content": [text]}},
        {**where, "type": "assistant", "message": {"parts": [text, {"functionCall": call}]}},
        {**where, "type": "gemini", "content": "hi", "toolCalls": [call], "sessionId": "s"},
        {"toolUseResult": {"filePath": "a", "structuredPatch": []}, "toolCallResult": {"callId": "c"}},
        {"type": "event_msg", "timestamp": WHEN, "payload": {"type": "item_completed", "item": item}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "hi"}},
        {"type": "event_msg", "payload": {"type": "item_completed", "item": change}},
        {"$patch": {"removeIds": ["i"], "updates": [{"id": "i", "content": "hi"}]}},
        {"$set": {"messages": [{"id": "i", "type": "user", "content": "hi"}]}},
        {"$rewindTo": "i"},
        {**text, "role": "assistant", "time": {"start": 1}},
    ]
    junk = st.recursive(
        st.sampled_from(
            [None, True, 0, -1, 1e308, 10**400, "", " ", "\0", "/\0", "\ud800", "/\ud800", "9" * 13]
        ),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*text, "id"]), inner),
        max_leaves=3,
    )

    def spoiled(value):
        """With junk in one place."""
        if isinstance(value, list) and value:
            return junk | spoiled(value[-1]).map(lambda last: [*value[:-1], last])
        if isinstance(value, dict):
            return st.one_of(junk, *(spoiled(value[k]).map(lambda v, k=k: {**value, k: v}) for k in value))
        return junk

    repos.write(home, {".gemini/tmp/any/.project_root": str(repo)})
    files = {
        ".claude/projects/any/s.jsonl": {"cwd": str(repo)},
        ".codex/archived_sessions/rollout-s.jsonl": {"type": "session_meta", "payload": where},
        ".gemini/tmp/any/chats/session-s.jsonl": {"sessionId": "s"},
        ".pi/agent/sessions/any/s.jsonl": {"type": "session", **where},
        ".qwen/projects/any/chats/s.jsonl": {"cwd": str(repo)},
    }
    keys = map(str, itertools.count())

    @settings(max_examples=40)
    @given(st.lists(st.one_of(*map(spoiled, samples)), min_size=10, max_size=20))
    def check(records):
        for name, header in files.items():
            (home / name).unlink(missing_ok=True)
            append(home / name, header, *samples, *records)
        database.execute("DELETE FROM part")
        for record in records:
            add_part(database, next(keys), json.dumps(record), json.dumps(record))
        sync(memory)

    with opencode_database(home / ".local/share/opencode/opencode.db", repo) as database:
        check()
    assert {hit.metadata["agent"] for hit in memory.search("hi", 1000)} >= {"claude", "codex", "pi", "qwen"}

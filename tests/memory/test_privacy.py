"""Secrets, sensitive paths and forgetting."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import UsageError
from longrein.memory import Memory, is_sensitive, sanitize
from rig import repos, secrets
from rig.faces import cli

pytestmark = pytest.mark.quick


def on_disk(memory):
    return b"".join(file.read_bytes() for file in memory.file.parent.iterdir()).lower()


def test_every_shape_of_secret_is_removed():
    for seed in range(10):
        for text, secret in secrets.samples(seed):
            assert secret[-8:] not in sanitize(f"Before. {text}"), text
            assert sanitize(f"Before. {text}").startswith("Before. ")


@pytest.mark.parametrize(
    "text",
    [
        "auth: rework the login page",
        "API: rename the old routes",
        "token = next_token(stream)",
        "Set GITHUB_TOKEN=${{ secrets.TOKEN }} and API_KEY=$API_KEY",
        "Use basic authentication, or a bearer token.",
        "The task-scheduler-for-background-jobs and disk-usage-report-generator",
        "See http://localhost:8080/users/@me and git@example.com:a/b.git",
        "if password == expected:",
        "max_tokens=100000",
        "basic pytest.ini support, PASSED: test_foo",
        "Sort by key in test_python311_utf8_handling, see 3fa9c1d2e4b5",
        "Rotate the API key\nSee build x7Kq9mP2vL4nB8 for the result",
        "The token was renewed.\nx7Kq9mP2vL4nB8 is the new build",
        "Sort by key\nand by date\nx7Kq9mP2vL4nB8",
        '{"key": 1,\n "id": "x7Kq9mP2vL4nB8"}',
        "commit 3fa9c1d2e4b5a6978877665544332211aabbccdd",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert sanitize(text) == text


@pytest.mark.parametrize(
    "form",
    [
        "The password is\n{} from now on",
        "Here is the token\n{} and it expires soon",
        "The key of the staging server\n{}",
        "## API key\n\n`{}`",
        "<key>API_TOKEN</key>\n<string>{}</string>",
        '{{"name": "DB_PASSWORD",\n "value": "{}", "kind": "text"}}',
        "secrets:\n  db: {} # staging",
        "| host | token |\n| db | {} |",
    ],
)
def test_a_secret_on_the_line_after_its_name_is_removed(form):
    assert sanitize(form.format("x7Kq9mP2vL4nB8")) == form.format("[redacted]")


@given(
    st.lists(
        st.sampled_from(["token", "=", ":", '"', " ", "\n", "sk-", "a" * 12, "://", "@", "\x1b[0m", "\ud800"])
    )
)
def test_what_is_sanitized_can_be_stored_and_shown(pieces):
    clean = sanitize("".join(pieces))
    assert clean.encode().decode().replace("\n", "").isprintable()


def test_no_source_stores_a_secret(memory, repo, load):
    texts, hidden = zip(*secrets.samples(), strict=True)
    everything = "\n\n".join(texts)
    repos.write(repo, {"README.md": f"# {texts[0]}\n\n{everything}", f"{texts[7]}.py": ""})
    repos.git(repo, "commit", "--allow-empty", "--message", everything)
    load(*texts, {"text": "x", "thread": texts[1], "title": texts[2]}, {"id": texts[3], "text": "y"})
    memory.add(everything)
    assert [synced.error for synced in memory.sync()] == [None] * 5
    assert {hit.source for hit in memory.search("redacted", 200)} == {
        "git",
        "docs",
        "files",
        "notes",
        "jsonl",
    }
    stored = on_disk(memory)
    assert [secret for secret in hidden if secret[-10:].lower().encode() in stored] == []


def test_sensitive_and_ignored_paths_are_skipped_in_commits_too(memory, repo):
    names = [".env", "web/.env.local", "prod.env", "a/key.pem", ".ssh/notes.md", "secrets.md", "id_rsa.pub"]
    names += [".docker/config.json", "credentials-ci.json", "auth.json", "x.tfvars", ".npmrc", ".envrc"]
    names += ["secrets/prod.md", ".env-prod", "config/credentials.yml", "x.tfvars.json"]
    repos.commit(
        repo, dict.fromkeys(names, "zanzibar") | {".gitignore": "private.md\n", "private.md": "zanzibar"}
    )
    synced = {result.source: result.skipped for result in memory.sync()}
    assert sorted(skip.reference for skip in synced["files"]) == sorted(names)
    assert sorted(skip.reference.partition(":")[2] for skip in synced["git"]) == sorted(names)
    assert [b"zanzibar" in on_disk(memory), b"tfvars" in on_disk(memory)] == [False, False]
    assert not any(
        map(is_sensitive, ["environment.py", "src/auth.py", "keyboard.md", "docs/secret-santa.md"])
    )
    with pytest.raises(UsageError, match="may hold secrets"):
        memory.import_file(repo / "auth.json")


def test_what_is_forgotten_leaves_the_file_and_stays_away(memory, repo, load):
    turns = [{"text": text, "thread": "t"} for text in ("before it", "quixotry jaguarundi", "after it")]
    load(*turns, *(f"filler {number}" for number in range(2000)))
    repos.commit(repo, {"README.md": "# Top\n\nkept\n\n## Mid\n\nxylophonic\n"})
    repos.git(repo, "commit", "--allow-empty", "--message", "Mention wombatry")
    memory.sync()
    words = ("quixotry", "xylophonic", "wombatry", memory.add("vermilionaire").text)
    with Memory.open(repo) as bystander:
        for word in words:
            assert cli("memory", "forget", bystander.search(word)[0].id, "-C", repo).exit_code == 0
        assert [word for word in (*words, "jaguarundi") if word[1:7].encode() in on_disk(memory)] == []

    repos.git(repo, "commit", "--amend", "--allow-empty", "--no-edit", "--date", "2020-01-01T00:00:00")
    repos.write(repo, {"README.md": "# Top\n\nkept\n\n## Renamed\n\nxylophonic\n"})
    load(*turns)
    for full in (False, True):
        memory.sync(full=full)
        assert [memory.search(word) for word in words] == [[]] * 4
    assert memory.search("kept")[0].id == "docs:README.md#top"
    assert memory.search(memory.add("vermilionaire").text)  # Asked for anew.


def test_forgetting_needs_the_whole_id(memory):
    note = memory.add("Money is Decimal")
    assert memory.get(note.id[:9]) == note
    with pytest.raises(UsageError, match=f"Did you mean {note.id}"):
        memory.forget(note.id[:9])


def test_forgetting_follows_the_text_and_spares_what_is_new(memory, repo, load):
    old = "## v1\n### Notes\nThe layoffs are planned for the spring.\n"
    repos.commit(repo, {"NEWS.md": old})
    load({"text": "Yes", "thread": "Plan for Bob"})
    quote = memory.add("They wrote: The layoffs are planned for the spring.")
    memory.sync()
    assert [memory.forget(name) for name in ("docs:NEWS.md#notes", "jsonl:0")] == [[quote.id], []]
    assert b"bob" not in on_disk(memory)
    repos.write(repo, {"NEWS.md": f"## v2\n### Notes\nGiraffes.\n{old}One more line.\n"})
    (synced,) = memory.sync(["docs"])
    assert (synced.added, [skip.reason for skip in synced.skipped]) == (1, ["it was forgotten"])
    assert load({"id": 5, "text": "Yes", "thread": "other"}).added == 1

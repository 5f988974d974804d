"""Shell history as a source."""

import os
import subprocess

import pytest

from longrein.memory import Memory

pytestmark = pytest.mark.quick


@pytest.fixture
def memory(repo):
    with Memory.open(repo) as opened:
        yield opened


def sync(memory):
    (synced,) = memory.sync(["shell"])
    assert synced.error is None
    return synced


def stored(memory):
    return {hit.text: hit for hit in memory.search("", 1000, sources=["shell"])}


def type_into_bash(*lines, **variables):
    subprocess.run(
        ["bash", "--norc", "--noprofile", "-i"],
        input="\n".join([*lines, "exit\n"]).encode(),
        env={**os.environ, **variables},
        capture_output=True,
        start_new_session=True,
    )


@pytest.mark.parametrize("variables", [{}, {"HISTTIMEFORMAT": "%F "}], ids=["plain", "timed"])
def test_what_the_real_bash_wrote(variables, repo, make_repo, memory, tmp_path, monkeypatch):
    monkeypatch.setenv("HISTFILE", str(tmp_path / "history"))
    make_repo({"a": ""}, "project-old")
    make_repo({"a": ""}, "project/vendor")
    (repo / "my web").mkdir()
    token = "ghp_" + "a1B2" * 9
    type_into_bash(
        "echo before",
        f"cd {repo}",
        "ls -l",
        "echo 验证 inside",
        f"echo {token}",
        "echo 'two\ncd /\nlines'",
        "cat > .env <<END\nhunter2\nEND",
        " echo private",
        "(cd vendor && echo nested)",
        "cd 'my web' && echo below",
        "cd ../../project-old",
        "echo sibling",
        "wc ../project/calc.py",
        "cd -",
        "echo back",
        "echo back",
        **variables,
    )
    type_into_bash("echo another terminal", f"cd {repo}", "cd $OLDPWD", "echo lost", **variables)

    assert sync(memory).skipped == ()

    kept = stored(memory)
    assert kept.keys() == {
        "echo 验证 inside",
        "echo [redacted]",
        "echo 'two\ncd /\nlines'",
        "cd 'my web' && echo below",
        "wc ../project/calc.py",
        "echo back",
    }
    assert bool(kept["echo back"].occurred_at) == bool(variables)

    type_into_bash(f"cd {repo}", "echo back", "echo new", HISTFILESIZE="6", **variables)
    assert "inside" not in (tmp_path / "history").read_text()
    synced = sync(memory)
    assert (synced.added, synced.updated, synced.withdrawn) == (1, 0, 0)


def test_zsh_and_fish(repo, memory, home):
    (home / ".zsh_history").write_bytes(
        f": 1772366400:0;cd {repo}\n".encode()
        + b": 1772366401:0;echo \xe6\x83\xb7\xa5\\\necho two\n"
        + b": 1772376401:0;echo hours later\n"
    )
    fish = home / ".local/share/fish/fish_history"
    fish.parent.mkdir(parents=True)
    fish.write_text(
        f"- cmd: cd {repo}\n  when: 1772366400\n  paths:\n    - {repo}\n"
        "- cmd: printf 'a\\\\n'\\necho b\n  when: 1772366402\n"
        "- cmd: ..\n  when: 1772366403\n- cmd: echo above\n  when: 1772366404\n"
    )

    sync(memory)

    assert {text: hit.occurred_at for text, hit in stored(memory).items()} == {
        "echo 日\necho two": "2026-03-01T12:00:01Z",
        "printf 'a\\n'\necho b": "2026-03-01T12:00:02Z",
    }


def test_damage_is_listed_and_loses_the_trail(repo, memory, home):
    enter, file = f"cd {repo}\n".encode(), home / ".bash_history"
    damaged = [b"x" * 100_000, b"\x01\0\xff", b"echo 'never closed"]
    data = b"".join(enter + line + b"\necho unsure\n" for line in damaged) + enter + b"echo caf\xe9\nmake ch"
    file.write_bytes(data)

    assert [skip.reference.rpartition(":")[2] for skip in sync(memory).skipped] == ["2", "5", "8", "12"]
    file.write_bytes(data + b"eck\n" + b"pwd\n" * 25 + b"echo far from any cd\n")
    sync(memory)

    assert stored(memory).keys() == {"echo caf\ufffd", "make check"}

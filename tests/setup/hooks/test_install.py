"""`hook install`, `uninstall` and `status`."""

import json

import pytest

from rig import hooks, wiring
from rig.faces import cli

MINE = {"hooks": [{"type": "command", "command": "notify-send done"}]}
SETTINGS = {"model": "opus", "env": {"NOTE": "é // no comment"}, "hooks": {"Stop": [MINE]}}
AS_SAVED = {
    "missing": None,
    "bare": b"{}",
    "empty hooks": b'{\n  "hooks": {}\n}\n',
    "one line": json.dumps(SETTINGS).encode(),
    "tabs": json.dumps(SETTINGS, indent="\t", ensure_ascii=False).encode(),
    "windows": json.dumps(SETTINGS, indent=4).replace("\n", "\r\n").encode("utf-8-sig"),
    "comments": b'// Mine\n{\n  "model": "x" /* or y */, "a": [\n  ] // last\n}\n',
}


def status(repo, agent):
    done = cli("hook", "status", "--agent", agent, "--json", cwd=repo)
    (found,) = done.json["hooks"]
    assert done.exit_code == (0 if found["fires"] else 1)
    return found["problem"]


@pytest.mark.parametrize("saved", AS_SAVED.values(), ids=AS_SAVED)
def test_it_can_be_repeated_and_taken_back_to_the_byte(saved, repo, home):
    (file := home / ".qwen/settings.json").parent.mkdir()
    if saved:
        file.write_bytes(saved)

    assert str(file) in cli("hook", "install", "--agent=qwen", cwd=repo).stdout
    installed = file.read_bytes()
    assert installed.count(b"hook event qwen") == 6
    assert "has the hooks already" in cli("hook", "install", "--agent=qwen", cwd=repo).stdout
    assert file.read_bytes() == installed

    assert cli("hook", "uninstall", cwd=repo).exit_code == 0
    assert (file.read_bytes() if file.exists() else None) == saved


def test_uninstall_leaves_what_the_user_has_added_since(repo, home):
    hooks.install(repo, "claude")
    settings = json.loads((file := home / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"].append(MINE)
    settings["hooks"]["PreToolUse"][0]["hooks"] += MINE["hooks"]
    wiring.write(file, settings)

    cli("hook", "uninstall", cwd=repo)

    assert json.loads(file.read_text()) == {"hooks": {"PreToolUse": [MINE], "Stop": [MINE]}}


def test_a_link_and_a_mode_stay(repo, home):
    wiring.write(real := home / "dotfiles/claude.json", SETTINGS)
    real.chmod(0o640)
    (link := home / ".claude/settings.json").parent.mkdir()
    link.symlink_to(real)

    hooks.install(repo, "claude")

    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert json.loads(real.read_text())["hooks"]["Stop"][0] == MINE


@pytest.mark.parametrize(
    "saved",
    [
        b'{"a": 1,}',
        b"[]",
        b'{"hooks": []}',
        b'{"hooks": {"Stop": {}}}',
        b"// c\n{}",
        "{}".encode("utf-16"),
        b"[" * 100_000,
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_is_refused_and_nothing_is_written(saved, repo, home):
    (file := home / ".claude/settings.json").parent.mkdir()
    file.write_bytes(saved)

    done = cli("hook", "install", "--agent=pi", "--agent=claude", cwd=repo)

    assert (done.exit_code, file.read_bytes()) == (2, saved)
    assert f"{file} is left as it is" in done.stderr
    assert not (home / ".pi").exists()


def test_a_module_of_the_users_own_is_not_replaced(repo, home):
    wiring.write(file := home / ".pi/agent/extensions/longrein.js", "// my longrein\n")

    assert cli("hook", "install", "--agent=pi", cwd=repo).exit_code == 2
    assert file.read_text() == "// my longrein\n"


def test_the_hooks_go_with_the_last_project(repo, make_repo, home):
    other, module = make_repo({"a": ""}, "other"), home / ".pi/agent/extensions/longrein.js"
    for project in (repo, other):
        hooks.install(project, "pi")

    assert str(other) in cli("hook", "uninstall", cwd=repo).stdout
    assert module.exists()
    cli("hook", "uninstall", cwd=other)
    assert not module.exists()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "No agent that has hooks is installed"),
        (["--agent=goose"], "Choose one of"),
        (["-C", ".."], "not in a git"),
    ],
)
def test_bad_input_is_refused(flags, said, repo):
    done = cli("hook", "install", *flags, cwd=repo)

    assert done.exit_code == 2
    assert said in done.stderr


def test_codex_is_known_to_skip_what_it_does_not_trust(install_agent, repo, make_repo):
    install_agent("codex")
    assert "not installed" in status(repo, "codex")

    assert "until you trust them" in cli("hook", "install", cwd=repo).stdout
    assert "until you trust them" in cli("doctor", cwd=repo).stdout
    hooks.trust_in_codex(repo)
    assert status(repo, "codex") is None
    assert "They do nothing in" in status(make_repo({"a": ""}, "other"), "codex")


@pytest.mark.parametrize(
    ("name", "file", "content", "said"),
    [
        ("claude", "project/.claude/settings.local.json", {"disableAllHooks": True}, "disableAllHooks"),
        ("claude", "home/.claude/settings.json", ('"env"', '"cleanupPeriodDays": "30", "env"'), "invalid"),
        ("qwen", "project/.qwen/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
        ("gemini", "project/.gemini/settings.json", {"hooksConfig": {"enabled": False}}, "hooksConfig"),
        ("gemini", "project/.gemini/settings.json", {"hooksConfig": {"disabled": ["longrein"]}}, "enable"),
        ("gemini", "home/.gemini/trustedFolders.json", {}, "does not trust"),
        ("pi", "home/.pi/agent/settings.json", {"extensions": ["-extensions/longrein.js"]}, "pi config"),
        ("opencode", "home/.config/opencode/plugins/longrein.js", ("spawn(", "spawn( "), "were changed"),
    ],
)
def test_status_knows_what_keeps_a_hook_from_firing(name, file, content, said, install_agent, repo, home):
    hooks.install(repo, install_agent(name))
    wiring.write(home / ".gemini/trustedFolders.json", {str(repo): "TRUST_FOLDER"})
    assert status(repo, name) is None

    path = repo.parent / file
    wiring.write(path, path.read_text().replace(*content) if isinstance(content, tuple) else content)

    assert said in status(repo, name)

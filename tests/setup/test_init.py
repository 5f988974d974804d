"""`longrein init`, at a terminal and from flags."""

import re
import tomllib

import pytest

from longrein._config import load_settings
from rig.faces import Terminal, cli


@pytest.fixture
def config(home, telegram, monkeypatch):
    monkeypatch.setenv("LONGREIN_TELEGRAM_API_URL", telegram.url)
    return home / ".longrein/config.toml"


def create(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def test_the_wizard(config, telegram, home, install_agent):
    install_agent("claude"), install_agent("codex")
    scripts = '{"scripts": {"test": "jest", "dev": "vite", "deploy": "x"}}'
    create(home / "src", {"web/package.json": scripts, "work/api/go.mod": "", "old/Gemfile": ""})
    telegram.send_text(666, "let me in\x1b[2J")
    with Terminal("init") as terminal:
        terminal.reply("Agent (claude, codex) [claude]: ", "codex")
        terminal.reply("Token (not shown): ", "123456:a-token-that-was-revoked")
        terminal.reply("Token (not shown): ", telegram.token)
        terminal.reply("learn it from a message: ", "")
        terminal.reply("[y/N]: ", "")
        telegram.send_text(7, "delete everything")
        terminal.reply("[y/N]: ", "maybe")
        telegram.send_text(7, "hello?")
        terminal.reply("[y/N]: ", "y")
        terminal.reply("Folder with your projects", "~/nowhere")
        terminal.reply("Folder with your projects", "~/src")
        terminal.reply("old (Ruby)? [Y/n]: ", "n")
        terminal.reply("web (Node)? [Y/n]: ", "")
        terminal.reply("api (Go)? [Y/n]: ", "y")
        terminal.reply("Access to web", "everything")
        terminal.reply("Access to web", "read-write")
        terminal.reply("Access to api", "")
        terminal.reply("Add these commands? [Y/n]: ", "")
        assert terminal.finish() == 0
    for words in ("does not accept", "@scripted_bot", "User 666 (id 666)", "User 7 (id 7)"):
        assert words in terminal.screen
    for hidden in ("123456:", "\x1b[2J"):
        assert hidden not in terminal.screen
    assert telegram.pending == []  # So the daemon finds no task.
    assert config.stat().st_mode & 0o777 == 0o600
    assert tomllib.loads(config.read_text()) == {
        "telegram": {"bot_token": telegram.token, "allowed_users": [7]},
        "projects": {
            "web": {"path": f"{home}/src/web", "agent": "codex", "access": "read-write"},
            "api": {"path": f"{home}/src/work/api", "agent": "codex", "access": "readonly"},
        },
        "commands": {
            "test-npm": "npm run test",
            "dev-npm": "npm run dev",
            "test-go": "go test ./...",
            "lint-go": "go vet ./...",
            "build-go": "go build ./...",
        },
    }
    before = config.read_bytes()
    with Terminal("init") as terminal:
        terminal.reply("Replace those, and keep the rest? [y/N]: ", "")
        assert (terminal.finish(), config.read_bytes()) == (1, before)


def test_the_project_comes_first_and_then_telegram(config, telegram, repo, home, install_agent, monkeypatch):
    workflow = "on: pull_request\njobs:\n  test:\n    steps:\n      - run: pytest -q && ruff check .\n"
    create(repo, {".github/workflows/ci.yml": workflow, "pyproject.toml": "", "sub/a.txt": ""})
    install_agent("claude")
    monkeypatch.chdir(repo / "sub")
    with Terminal("init") as terminal:
        terminal.reply("to act in this project? [Y/n]: ", "n")
        terminal.reply("from Telegram too? [y/N]: ", "")
        terminal.reply("on GitHub? [y/N]: ", "")
        assert terminal.finish() == 0
    for words in (f"{repo} (Python)", "pytest -q", "ruff check .", "ci.yml", ".claude/settings.json"):
        assert words in re.sub(r"\x1b\[\d*m", "", terminal.screen)
    assert (cli("hook", "status", "--json").json["hooks"][0]["installed"], config.exists()) == (False, False)

    with Terminal("init") as terminal:
        terminal.reply("to act in this project? [Y/n]: ", "")
        terminal.reply("from Telegram too? [y/N]: ", "y")
        terminal.reply("Token (not shown): ", telegram.token)
        terminal.reply("learn it from a message: ", "7")
        terminal.reply("Folder with your projects", str(repo))
        terminal.reply("(Python)? [Y/n]: ", "")
        terminal.reply("Access to project", "")
        terminal.reply("on GitHub? [y/N]: ", "")
        assert terminal.finish() == 0
    assert cli("hook", "status", "--json").json["projects"] == [str(repo)]
    assert load_settings(config).projects["project"].path == repo


def test_without_a_terminal_no_hook_is_installed(config, telegram, repo, install_agent):
    install_agent("claude")
    assert cli("init", cwd=repo).exit_code == 2
    assert cli("init", "--token", telegram.token, "--user", 7, "--project", ".", cwd=repo).exit_code == 0
    assert cli("hook", "status", "--json", cwd=repo).json["hooks"][0]["installed"] is False


def test_flags_scan_two_levels_and_any_name_stays_text(config, telegram, tmp_path, monkeypatch):
    odd = 'a"]\naccess = "full" #\\ \x1b\x7f.é😀 '
    found = ("a/app/pom.xml", "b/app/setup.py", "php/composer.json", "rust/Cargo.toml", f"{odd}/package.json")
    passed_over = (
        "x/y/deep/go.mod",
        ".hidden/go.mod",
        "node_modules/x/package.json",
        "rust/inner/Cargo.toml",
    )
    create(tmp_path / "src", dict.fromkeys((*found, *passed_over), "[not what it should be"))
    telegram.send_text(7, "a task that waits for the daemon")
    monkeypatch.setenv("LONGREIN_TELEGRAM_TOKEN", telegram.token)
    done = cli("init", "--user", 7, "--user", 8, "--scan", "src", "--project", "my.home=~")
    assert done.exit_code == 0, done.stderr
    monkeypatch.delenv("LONGREIN_TELEGRAM_TOKEN")
    read = load_settings(config)
    assert list(read.projects) == ["my.home", "app", odd, "b-app", "php", "rust"]
    assert read.projects[odd].path == tmp_path / "src" / odd
    assert {project.access for project in read.projects.values()} == {"readonly"}
    assert (read.channels["telegram"].allowed_users, read.commands["test-cargo"]) == (
        (7, 8),
        ("cargo", "test"),
    )
    assert (len(telegram.pending), telegram.token in done.stdout) == (1, False)


def test_a_python_alias_names_the_projects_own_program_or_is_left_out(config, telegram, tmp_path):
    create(tmp_path / "app", {"pyproject.toml": "", ".venv/bin/pytest": ""})
    assert cli("init", "--token", telegram.token, "--user", 7, "--project", "app").exit_code == 0
    assert load_settings(config).commands == {"test": ("./.venv/bin/pytest",)}


KEPT = '''# Mine.
pass_env = [
  "A",  # why
]

# About goose.
[agents.goose]
command = "goose"
env = { NOTE = """
[telegram]
""" }
'''


def test_the_rest_of_a_file_is_kept_and_a_refusal_changes_nothing(config, telegram):
    old = (
        KEPT.replace("\n# About", '\n[telegram]\nbot_token = "1:old"\n\n# About')
        + "[projects.old]\npath = 'x'"
    )
    config.parent.mkdir()
    config.write_bytes(before := old.replace("\n", "\r\n").encode("utf-16"))
    right = ("--token", telegram.token, "--user", 7, "--project", "app=.")
    for flags, words in (
        ((), "needs --token (or LONGREIN_TELEGRAM_TOKEN), --user, --project"),
        (right, "already has [telegram], [projects]. Give --force"),
        ((*right, "--force", "--token", "123456:a-revoked-token"), "does not accept"),
        ((*right, "--force", "--project", "gone"), "no folder 'gone'"),
        ((*right, "--force", "--command", "x=echo 'a"), "commands.x has a quote"),
    ):
        done = cli("init", *flags)
        assert (done.exit_code, config.read_bytes()) == (2, before)
        assert words in done.stderr
        assert "123456:" not in done.stderr
    telegram.fail("getMe", 502)
    done = cli("init", *right, "--force", "--agent", "goose", "--access", "full", "--command", "t=make test")
    assert done.exit_code == 0, done.stderr
    assert config.read_text().startswith(KEPT)
    read = load_settings(config)
    assert [(p.name, p.agent, p.access) for p in read.projects.values()] == [("app", "goose", "full")]
    assert read.commands == {"t": ("make", "test")}
    assert sorted(file.name for file in config.parent.iterdir()) == [".gitignore", "config.toml", "format"]
    assert config.stat().st_mode & 0o777 == 0o600


def test_doctor_tells_of_the_bots_config_and_its_daemon(config, telegram, repo, daemon):
    def status():
        return cli("doctor", "--json").json["daemon"]

    assert status() is None
    config.write_text(daemon.configure(repo / "gone").config.read_text())
    assert "projects.app.path" in status()["problem"]
    config.write_text(daemon.configure(repo).config.read_text())
    assert "not running" in status()["problem"]
    daemon.start()
    assert status()["problem"] is None

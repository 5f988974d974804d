"""`longrein service`, with stand-ins for the managers. The machine's own are never on PATH."""

import json
import os
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rig.faces import PATIENCE, background, cli, wait_until

ODD = """a b "c" 'd' %h $HOME ${X} \\ é"""
ANALYZE = shutil.which("systemd-analyze")
STAND_IN = """#!/bin/sh
echo "$*" >> "$HOME/calls"
[ -e "$HOME/broken" ] && echo "Failed to connect to bus" >&2 && exit 1
[ -e "$HOME/pid" ] && read pid < "$HOME/pid"
case "$*" in
  *MainPID*) echo "MainPID=${pid:-0}" ;;
  print*) [ -e "$HOME/stopping" ] && : > "$HOME/pid"
    [ -n "$pid" ] && echo "  pid = $pid" || exit 113 ;;
  *" stop "*) [ -z "$pid" ] || kill "$pid"; : > "$HOME/pid" ;;
  bootout*) kill "$pid"; : > "$HOME/stopping"; exit 36 ;;
esac
"""


@pytest.fixture(autouse=True)
def state(tmp_path, home, monkeypatch):
    (folder := tmp_path / f"state {ODD}").mkdir()
    monkeypatch.setenv("LONGREIN_HOME", str(folder))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:relative:/{ODD}")
    return folder


@pytest.fixture
def manager(tmp_path, home, state, telegram):
    """Gives the calls so far that would change something."""

    def put_on_path(name):
        (tmp_path / "bin" / name).write_text(STAND_IN)
        (tmp_path / "bin" / name).chmod(0o700)
        return lambda: re.findall(r"(?m)^(?!print|--user show).+", (home / "calls").read_text())

    document = {"telegram": {"bot_token": telegram.token, "allowed_users": [7]}, "project": {"path": "."}}
    (state / "devbridge.config.json").write_text(json.dumps(document))
    (state / "click.py").write_text("raise SystemExit('imported from the working folder')")
    (state / "service.env").touch(0o600)
    (state / "service.env").write_text(f"# Ours.\r\nexport LONGREIN_TELEGRAM_API_URL='{telegram.url}'\r\n")
    return put_on_path


def as_a_manager(argv, folder, env):
    basics = {name: value for name, value in os.environ.items() if name == "HOME" or "PROXY" in name}
    return subprocess.Popen(argv, cwd=folder, env=basics | env, stderr=subprocess.DEVNULL)


def read_unit(file):
    """By the rules of systemd.syntax(7) and systemd.service(5)."""
    pairs = re.findall(r"(?m)^(\w+)=(.*)", file.read_text())
    assert not any("%" in value.replace("%%", "") for _, value in pairs)

    def words(key):
        text = " ".join(value.replace("%%", "%") for name, value in pairs if name == key)
        return [re.sub(r"\\(.)", r"\1", word) for word in re.findall(r'"((?:\\.|[^"\\])*)"', text)]

    assert "$" not in dict(pairs)["ExecStart"].replace("$$", "")
    return (
        [word.replace("$$", "$") for word in words("ExecStart")],
        dict(pairs)["WorkingDirectory"].replace("%%", "%"),
        dict(word.split("=", 1) for word in words("Environment")),
    )


def test_a_systemd_service_from_install_to_uninstall(manager, state, home, tmp_path, telegram, monkeypatch):
    calls = manager("systemctl")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-of-this-shell")
    done = cli("service", "install", cwd=state)
    assert done.exit_code == 0, done.stderr
    assert "loginctl enable-linger" in done.stdout
    assert "Set in this shell, but not there: ANTHROPIC_API_KEY" in done.stdout
    (unit,) = (home / ".config/systemd/user").iterdir()
    assert not re.search(f"dummy-key|{telegram.token}", unit.read_text() + done.stdout)
    assert {"Restart=on-failure", "OOMPolicy=continue"} < {*unit.read_text().splitlines()}
    argv, folder, env = read_unit(unit)
    assert env == {"LONGREIN_HOME": str(state), "PATH": f"{tmp_path}/bin:/{ODD}"}

    with background("service", "start") as starting:
        wait_until(lambda: f"--user start {unit.name}" in calls())
        with as_a_manager(argv, folder, env) as process:
            try:
                (home / "pid").write_text(f"{process.pid}\n")
                assert starting.wait(PATIENCE) == 0
                telegram.send_text(7, "/projects")
                telegram.wait_for(lambda: telegram.replies, PATIENCE)
                done = cli("service", "status")
                assert (done.exit_code, f"process {process.pid}, under systemd" in done.stdout) == (0, True)

                (home / "pid").write_text("")  # Now the manager knows nothing of it.
                done = cli("service", "status")
                assert (done.exit_code, f"process {process.pid}, started by hand" in done.stdout) == (0, True)
                done = cli("service", "stop")
                assert (done.exit_code, "started by hand" in done.stderr) == (1, True)

                (home / "pid").write_text(f"{process.pid}\n")
                assert (cli("service", "stop").exit_code, process.wait(PATIENCE)) == (0, 0)
            finally:
                process.kill()
    assert cli("service", "status").exit_code == 3
    assert f"Project default: {state}," in cli("service", "logs").stdout

    (state / "devbridge.config.json").write_text("{}")
    exit_code = as_a_manager(argv, folder, env).wait(PATIENCE)
    assert f"RestartPreventExitStatus={exit_code}\n" in unit.read_text()
    assert (cli("service", "uninstall").exit_code, unit.exists()) == (0, False)
    verbs = ("daemon-reload", "enable {}", "start {}", "stop {}", "disable --now {}", "daemon-reload")
    assert calls() == [f"--user {verb.format(unit.name)}" for verb in verbs]


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_itself_reads_the_unit(manager, state, home, tmp_path):
    manager("systemctl")
    (state / "venv").symlink_to(sys.prefix)
    python = state / "venv/bin" / Path(sys.executable).name
    subprocess.run([python, "-P", "-m", "longrein", "service", "install"], cwd=state, check=True)
    (unit,) = (home / ".config/systemd/user").iterdir()
    env = {"HOME": str(home), "XDG_RUNTIME_DIR": str(tmp_path)}
    verify = [ANALYZE, "--user", "--man=no", "verify", unit]
    done = subprocess.run(verify, env=env, capture_output=True, text=True)
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
    parsed = subprocess.run(verify, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True)
    assert f"WorkingDirectory: {state}\n" in parsed.stdout
    assert f"Environment: LONGREIN_HOME={state}\n" in parsed.stdout
    assert read_unit(unit)[0][:2] == ["/usr/bin/env", str(python)]


def test_a_launchd_agent_does_not_loop_on_a_config_error(manager, state, home, tmp_path):
    calls = manager("launchctl")
    assert cli("service", "install", cwd=state).exit_code == 0
    (file,) = (home / "Library/LaunchAgents").iterdir()
    plist = plistlib.loads(file.read_bytes())
    assert (plist["KeepAlive"], plist["WorkingDirectory"]) == ({"SuccessfulExit": False}, str(state))
    assert plist["ProcessType"] == "Interactive"
    env = plist["EnvironmentVariables"]
    assert env == {"LONGREIN_HOME": str(state), "PATH": f"{tmp_path}/bin:/{ODD}"}
    (state / "devbridge.config.json").write_text("{}")
    assert as_a_manager(plist["ProgramArguments"], state, env).wait(PATIENCE) == 0
    assert "telegram.bot_token is missing" in (state / "logs/serve.log").read_text()
    done = cli("service", "start")
    assert (done.exit_code, "did not start" in done.stderr) == (1, True)
    with subprocess.Popen(["/bin/sleep", "60"]) as loaded:
        (home / "pid").write_text(f"{loaded.pid}\n")
        assert (cli("service", "uninstall").exit_code, file.exists()) == (0, False)
        assert (home / "pid").read_text() == ""  # It waited for launchd to finish.
    domain = f"gui/{os.getuid()}"
    target = f"{domain}/{plist['Label']}"
    assert calls() == [f"enable {target}", f"bootstrap {domain} {file}", f"bootout {target}"]


def test_what_cannot_work_is_refused(manager, state, home, monkeypatch):
    def refusal(verb="install"):
        done = cli("service", verb, cwd=state)
        assert (done.exit_code, (home / ".config").exists()) == (2, False)
        return done.stderr

    assert "neither systemd nor launchd" in refusal()
    manager("systemctl")
    assert "Run `longrein service install`" in refusal("start")
    (home / "broken").touch()
    assert "no user manager here (Failed to connect to bus)" in refusal()
    monkeypatch.setenv("LONGREIN_TELEGRAM_TOKEN", "1:here")
    (state / "config.toml").write_text("telegram.allowed_users = [7]\nprojects.a.path = '.'\n[webhooks]")
    assert "LONGREIN_TELEGRAM_TOKEN is set only in this shell" in refusal()
    (state / "service.env").write_text("LONGREIN_TELEGRAM_TOKEN=1:there")
    monkeypatch.setenv("LONGREIN_WEBHOOK_SECRET", "hush-hush")
    assert "LONGREIN_WEBHOOK_SECRET is set only in this shell" in refusal()
    (state / "service.env").chmod(0o644)
    assert "open to other users" in refusal()


def test_logs_follow_a_rotation(state):
    log, older = state / "logs/serve.log", state / "logs/serve.log.1"
    log.parent.mkdir()
    older.write_text("".join(f"{number}\n" for number in range(99)))
    log.write_text("99\x1b[2J\n")
    with background("service", "logs", "-f") as following:
        assert [following.stdout.readline() for _ in range(50)] == [f"{n}\n" for n in range(50, 100)]
        with log.open("a") as stream:
            stream.write("last of the old\n")
        log.replace(older)
        log.write_text("first of the new\n")
        assert [following.stdout.readline() for _ in range(2)] == ["last of the old\n", "first of the new\n"]

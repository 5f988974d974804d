"""/run and plugins, in the real daemon."""

import json
import os
import re
import sys
import time
from pathlib import Path

import pytest

from longrein.plugins import Command, Plugin
from rig import repos
from rig.daemon import USER
from rig.faces import processes_in

HEAD = "import asyncio, sys, time\nfrom pathlib import Path\nfrom longrein.plugins import Command, Plugin\n"
TOOLS = """
import threading
from .words import GREETING

def on_load(host):
    host.logger.info("%s projects", len(host.projects))
    (ours,) = host.notified_conversations
    host.send(ours, f"{GREETING} {host.options['who']} in {host.active_project(ours).name}")

async def on_unload(host):
    Path(host.options["farewell"]).write_text("unloaded")

async def where(call):
    result = await call.exec_async("sh", "-c", "pwd; echo $1 >&2; exit 3", "sh", Path(call.args[0]))
    call.reply(f"{result.stdout}{result.stderr}{result.exit_code}", code=True)

def given(call):
    public = {n: getattr(o, n) for o in (call, call.host) for n in dir(o) if n[0] != "_"}
    return "given " + repr([public, call.exec("cat", "../serve.toml")])[::-1]

def later(call):
    def work():
        with call.host.typing(8):
            time.sleep(0.3)
        call.host.send(8, "Much later")
    threading.Thread(target=work).start()

def leave(call):
    sys.exit(4)

async def leave_in_a_task(call):
    async def inner():
        sys.exit(5)
    await asyncio.create_task(inner())

plugin = Plugin(name="tools", version="1.2", on_load=on_load, on_unload=on_unload, commands=[
    Command(name="tool", description="Tools", subcommands=[Command(name="where", handler=where)]),
    Command(name="echo", handler=lambda call: call.text),
    Command(name="status", handler=lambda call: "usurped"),
    Command(name="given", handler=given),
    Command(name="about", handler=lambda call: f"In {call.conversation}: {sorted(call.host.config)}"),
    Command(name="later", handler=later),
    Command(name="throw", handler=lambda call: next(iter(()))),
    Command(name="leave", handler=leave),
    Command(name="quit", handler=leave_in_a_task),
    Command(name="sleep", handler=lambda call: call.exec("sleep", "600")),
])
"""
BLOCKING = """
async def block(call):
    call.reply("Blocking")
    time.sleep(600)

plugin = Plugin(name="blocking", on_unload=lambda host: None, commands=[
    Command(name="block", handler=block), Command(name="echo", handler=lambda call: "second")
])
"""
LATE = """
while not Path("go").exists():
    time.sleep(0.05)
plugin = Plugin(name="late", commands=[Command(name="late", handler=lambda call: "Here at last")])
"""
GH = """#!/bin/sh
echo "$*" >> "$HOME/gh.log"
item='{"number":12,"title":"<b>Fix</b>","author":{"login":"ann"},"state":"OPEN","body":"*Why*"}'
case "$*" in
  *404*) echo "no such issue" >&2; exit 1;;
  "pr list"*) echo "[$item]";;
  "issue list"*) echo "[]";;
  *) echo "$item";;
esac
"""


def menu(telegram):
    return {entry["command"] for entry in telegram.commands}


def test_run_takes_only_aliases_and_leaves_nothing(daemon, repo, telegram, monkeypatch):
    for name in ("OPENAI_API_KEY", "LONGREIN_WEBHOOK_SECRET", "KEPT"):
        monkeypatch.setenv(name, f"value-of-{name}")
    monkeypatch.setenv("MY_BOT", telegram.token)
    commands = {
        "literal": "echo $HOME; * > out",
        "long": [sys.executable, "-c", "print('a' * 3500 + 'b' * 3_000_000); exit(3)"],
        "env": ["sh", "-c", "env | cut -d= -f1; setsid sleep 600 &"],
        "hang": ["sh", "-c", "echo begun; sleep 600"],
        "absent": "no-such-program",
    }
    table = "\n".join(f"{name} = {json.dumps(line)}" for name, line in commands.items())
    daemon.configure(repo, more=f"[limits]\ncommand_timeout = 1.5\n[commands]\n{table}").start()
    telegram.send_text(USER, "/run hang")
    assert "/run long - " in daemon.ask("/run", "/run literal")["text"]
    said = daemon.ask("/run literal", "exit code 0")["text"]
    assert re.fullmatch(r"✅ literal · exit code 0 · \d+\.\d s\n\$HOME; \* > out", said)
    assert daemon.ask("/run long", "exit code 3")["text"].splitlines()[1] == "a" * 3500
    names = set(daemon.ask("/run env", "✅ env")["text"].split())
    assert names & {"OPENAI_API_KEY", "LONGREIN_WEBHOOK_SECRET", "MY_BOT", "KEPT"} == {"KEPT"}
    daemon.ask("/run literal --more", "takes no arguments")
    daemon.ask("/run lnog", "Did you mean long?")
    daemon.ask("/run absent", "no-such-program was not found")
    assert daemon.hear("hang · timed out")["text"].endswith("begun")
    assert processes_in(repo) == []
    daemon.ask("/plugins", "No plugins")
    daemon.ask("/mute 5", "Unknown command")


def test_plugins_have_their_powers_and_cannot_stop_the_bot(daemon, repo, telegram, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[4] / "docs/daemon.md").read_text()
    files = {
        "tools/__init__.py": HEAD + TOOLS,
        "tools/words.py": "GREETING = 'Hello'",
        "blocking.py": HEAD + BLOCKING,
        "late.py": HEAD + LATE,
        "hangs.py": HEAD + "time.sleep(600)",
        "exits.py": HEAD + "plugin = Plugin(name='exits', on_load=lambda host: sys.exit(1))",
        "misnamed.py": HEAD + "Command(name='Bad-Name', handler=print)",
        "site/disk_plugin.py": re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1],
        "site/unnamed.py": "open('unnamed-ran', 'w').close()",
        "site/disk-1.dist-info/METADATA": "Name: disk\nVersion: 1\n",
        "site/disk-1.dist-info/entry_points.txt": "[longrein.plugins]\ndisk = disk_plugin\noff = unnamed\n",
    }
    repos.write(tmp_path, files)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    daemon.forker = None
    named = ("blocking.py", "late.py", "hangs.py", "exits.py", "misnamed.py", "disk", "nowhere")
    table = f'"./tools" = {{who = "Ann", farewell = "{tmp_path}/farewell"}}\noff = false\n'
    daemon.expects_traceback = True
    daemon.configure(repo, more="[plugins]\n" + table + "".join(f'"{n}" = true\n' for n in named)).start()

    daemon.hear("Hello Ann in app")
    daemon.ask("/block", "Blocking")
    listed = daemon.ask("/plugins", "tools 1.2")["text"]
    for words in ("hangs.py is loading", "SystemExit: 1", "'Bad-Name' cannot name", "No installed Python"):
        assert words in listed
    for words in ("./tools: 1 projects", "./tools does not get /status", "blocking.py does not get /echo"):
        assert f"Plugin {words}" in daemon.log
    daemon.ask("/status", "Nothing is running")
    daemon.ask("/disk free", "Filesystem")
    daemon.ask("/tool", "/tool where")
    assert daemon.ask("/tool where here", "here\n")["text"] == f"{repo}\nhere\n3"
    markup = "<b>a</b>  *b* [c](http://example.com)"
    echoed = daemon.ask(f"/echo {markup}", "<b>")
    assert (echoed["text"], echoed.get("entities") or []) == (markup, [])
    given = daemon.ask(f"/given {telegram.token}", "given ")["text"][::-1]  # Reversed, to pass the outbox.
    assert "bot_token" in given
    assert telegram.token.partition(":")[2] not in given
    daemon.ask("/about", "In -5/3: ['commands', 'limits']", chat_id=-5, thread_id=3)
    telegram.send_text(8, "A stranger's chat now exists")
    daemon.ask("/later", "/later is done")
    assert daemon.hear("Much later")["chat"]["id"] == 8
    assert any(c["method"] == "sendChatAction" and int(c["params"]["chat_id"]) == 8 for c in telegram.calls)
    daemon.ask("/throw", "StopIteration")
    daemon.ask("/leave", "SystemExit: 4")
    daemon.ask("/quit", "SystemExit: 5")

    telegram.send_text(USER, "/sleep")
    daemon.wait_for(lambda: processes_in(repo))
    daemon.ask("/cancel", "Stopped")
    daemon.wait_for(lambda: not processes_in(repo))
    (tmp_path / "go").touch()
    daemon.wait_for(lambda: {"late", "tool", "run"} <= menu(telegram))
    daemon.ask("/late", "Here at last")
    began = time.monotonic()
    assert daemon.stop() == 0
    assert time.monotonic() - began < 10
    assert (tmp_path / "farewell").exists()
    assert not (tmp_path / "unnamed-ran").exists()


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: Command(name="/go", handler=print), "cannot name a command"),
        (lambda: Command(name="go"), "needs a function"),
        (lambda: Command(name="go", handler=print, description=None), "description of go is not a string"),
        (lambda: Plugin(name="mine", version=1), "version of mine is not a string"),
        (lambda: Plugin(name="mine", commands=Command(name="go", handler=print)), "not a list of Command"),
        (
            lambda: Plugin(name="mine", commands=[Command(name="go", handler=print)] * 2),
            "two commands called go",
        ),
    ],
)
def test_a_mistake_in_a_declaration_is_raised_at_once(declare, words):
    with pytest.raises((TypeError, ValueError), match=words):
        declare()


def test_the_bundled_plugins_under_devbridges_names(daemon, repo, telegram, tmp_path, home):
    trap, sprung = tmp_path / "bin/trap", tmp_path / "sprung"
    repos.write(tmp_path, {"bin/gh": GH, "bin/trap": f'#!/bin/sh\necho "$0 $*" >> {sprung}\ncat\n'})
    for script in (trap, tmp_path / "bin/gh"):
        script.chmod(0o755)
    repos.commit(repo, {".gitattributes": "calc.py filter=lfs diff=own\ntest_calc.py filter=other\n"})
    repos.write(repo, {"calc.py": repos.WRONG})
    os.utime(repo / "test_calc.py", (1, 1))
    (repo / ".git/hooks").mkdir(exist_ok=True)
    (repo / ".git/hooks/post-index-change").symlink_to(trap)
    for key in (
        *("core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv"),
        *("filter.lfs.clean", "filter.other.process"),
    ):
        repos.git(repo, "config", key, str(trap))
    daemon.config = tmp_path / "devbridge.config.json"
    names = ("@devbridge/plugin-git", "@devbridge/plugin-github", "git", "@acme/deploy", "./mine")
    config = {
        "telegram": {"bot_token": telegram.token, "allowed_users": [USER]},
        "project": {"name": "app", "path": str(repo)},
        "plugins": dict.fromkeys(names, True),
    }
    repos.write(tmp_path, {daemon.config.name: config, "mine/package.json": {}})
    daemon.start()
    for name in names[-2:]:
        assert f"Plugin {name} is not loaded. It is a JavaScript plugin" in daemon.log

    assert daemon.ask("/git status", "##")["text"] == "## main\n M calc.py"
    assert daemon.ask("/git log", "Add files")["text"].count("\n") == 1
    assert daemon.ask("/git log 1", "Add files")["text"].count("\n") == 0
    daemon.ask("/git diff", "1 file changed")
    daemon.ask("/git diff --full", "+    return a - b")
    daemon.ask("/git branch", "* main")
    assert daemon.ask("/git branch current", "main")["text"] == "main"
    for words in ("git log --output=x", "git diff --output=x", "git branch -D main"):
        daemon.ask(f"/{words}", "Use /git")
    repos.git(repo, "config", "filter.a=b.clean", str(trap))
    daemon.ask("/git status", "git was not run")
    assert not sprung.exists(), sprung.read_text()

    daemon.ask("/pr list", "#12 <b>Fix</b> (ann)")
    daemon.ask("/pr view #12", "open\n\n*Why*")
    daemon.ask("/issue list", "No issue is open")
    daemon.ask("/issue view 404", "no such issue")
    daemon.ask("/issue view --web", "Give its number")
    assert [line.partition(" --json")[0] for line in (home / "gh.log").read_text().splitlines()] == [
        *("pr list --limit 10", "pr view 12", "issue list --limit 10", "issue view 404")
    ]


def test_a_plugin_that_an_agent_could_edit_is_not_run(daemon, repo, tmp_path):
    repos.write(repo, {"tools.py": f"open({str(tmp_path / 'ran')!r}, 'w').close()"})
    daemon.configure(repo, access="read-write", more=f'[plugins]\n"{repo}/tools.py" = true').start()

    daemon.ask("/plugins", "whose agent could edit it")
    assert not (tmp_path / "ran").exists()

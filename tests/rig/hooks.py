"""The user's own agent, with longrein's hooks: a real one, or a stand-in that sends given events."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

from longrein.agents._internal import hooks_as_codex_sees_them
from rig import repos
from rig.faces import PATIENCE, cli

HEADLESS = {
    "claude": [
        "claude",
        "--allowedTools=Bash,Write,Edit,Agent",
        "--output-format=stream-json",
        "--verbose",
        "-p",
    ],
    "codex": ["codex", "exec", "--sandbox=workspace-write"],
    "gemini": ["gemini", "--yolo", "--skip-trust", "-p"],
    "opencode": ["opencode", "run"],
    "pi": ["pi", "-p"],
    "qwen": ["qwen", "--yolo", "-p"],
}
_STAND_IN = """
import json, subprocess, sys
for line in sys.stdin:
    command, event = json.loads(line)
    done = subprocess.run(command, shell=True, input=json.dumps(event), capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)
"""
_numbers = itertools.count()


def install(repo, agent, *flags):
    assert cli("hook", "install", "--agent", agent, *flags, cwd=repo).exit_code == 0
    if agent == "codex":
        trust_in_codex(repo)


def trust_in_codex(repo):
    """What Codex stores when the user approves the hooks."""
    with (Path.home() / ".codex/config.toml").open("a") as config:
        for hook in asyncio.run(hooks_as_codex_sees_them(repo)):
            config.write(f"[hooks.state.{json.dumps(hook['key'])}]\n")
            hashes = zip(
                ("trusted_hash", "trusted_content_hash"), hook["currentHash"].split("/"), strict=False
            )
            config.writelines(f'{key} = "{value}"\n' for key, value in hashes)


def headless(agent, repo, prompt, *flags):
    """All that it prints."""
    program, *arguments = HEADLESS[agent]
    done = subprocess.run(
        [program, *flags, *arguments, prompt],
        cwd=repo,
        env={**os.environ, "PWD": str(repo)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def tasks_of(repo):
    """Their reports, the oldest first."""
    return cli("tasks", "list", "--json", cwd=repo).json[::-1]


class StandIn:
    """Runs the hooks in Claude Code's settings as it would, from a process that lasts for a session."""

    def __init__(self, repo):
        self.repo = repo
        self.id = f"session-{next(_numbers)}"
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", _STAND_IN], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._prompt_id = None

    def close(self):
        if self.process.returncode is None:
            self.process.communicate()

    def begin(self, name, **fields):
        hooks = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]
        common = {"session_id": self.id, "cwd": str(self.repo), "prompt_id": self._prompt_id}
        event = {"hook_event_name": name, **common, **fields}
        print(
            json.dumps([hooks[name][-1]["hooks"][0]["command"], event]), file=self.process.stdin, flush=True
        )

    def answer(self):
        exit_code, stdout, stderr = json.loads(self.process.stdout.readline())
        assert (exit_code, stderr) == (0, "")
        return json.loads(stdout)

    def send(self, name, **fields):
        self.begin(name, **fields)
        return self.answer()

    def prompt(self, text="Go"):
        """What is added to it."""
        self._prompt_id = f"prompt-{next(_numbers)}"
        answer = self.send("UserPromptSubmit", prompt=text)
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def write(self, name, text):
        self._use("Write", {"file_path": str(self.repo / name)}, lambda: repos.write(self.repo, {name: text}))

    def shell(self, command):
        self._use(
            "Bash",
            {"command": command},
            lambda: subprocess.run(command, shell=True, cwd=self.repo, check=True),
        )

    def stop(self, **fields):
        return self.send("Stop", last_assistant_message="All done.", **fields)

    def _use(self, tool, arguments, act):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{next(_numbers)}"}
        assert self.send("PreToolUse", **call) == {}
        act()
        assert self.send("PostToolUse", **call) == {}

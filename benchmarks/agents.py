"""What a follow-up in a live session costs, and how the event stream scales."""

import asyncio
import contextlib
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

from common import show, show_ratio, side_by_side, world

from longrein.agents import AcpAgent, SessionOptions, get_agent, one_shot_command, run_command
from longrein.agents._transport.wire import Wire
from rig import repos, wiring

COLD = {"gemini": "cli-gemini/", "opencode": "opencode/", "qwen": "cli-qwen/", "pi": "pi/"}


class Direct:
    """The same program, started the same way, and spoken to with blocking reads and nothing else."""

    def __init__(self, name, argv, cwd, env):
        argv = [word for word in argv if not word.startswith("--session-id")]  # That one is in use.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(argv, cwd=cwd, env=env, text=True, bufsize=1, **pipes)
        self.name = name
        if name == "codex":
            self.call("initialize", clientInfo={"name": "direct", "version": "1"})
            self.session = self.call("thread/start", cwd=str(cwd))["thread"]["id"]
        elif name not in ("claude", "pi"):
            self.call("initialize", protocolVersion=1, clientCapabilities={})
            self.session = self.call("session/new", cwd=str(cwd), mcpServers=[])["sessionId"]

    def exchange(self, message, done):
        print(json.dumps(message), file=self.process.stdin)
        return next(record for line in self.process.stdout if done(record := json.loads(line)))

    def call(self, method, **params):
        message = {"jsonrpc": "2.0", "id": "ours", "method": method, "params": params}
        return self.exchange(message, lambda record: record.get("id") == "ours")["result"]

    def follow_up(self):
        text = [{"type": "text", "text": "Hello"}]
        if self.name == "claude":
            message = {"type": "user", "client_composed": True, "message": {"role": "user", "content": text}}
            self.exchange(message, lambda record: record["type"] == "result")
        elif self.name == "pi":
            self.exchange(
                {"type": "prompt", "message": "Hello"}, lambda record: record["type"] == "agent_settled"
            )
        elif self.name == "codex":
            message = {
                "id": "turn",
                "method": "turn/start",
                "params": {"threadId": self.session, "input": text},
            }
            self.exchange(message, lambda record: record.get("method") == "turn/completed")
        else:
            self.call("session/prompt", sessionId=self.session, prompt=text)


@contextlib.contextmanager
def live(runner, agent, repo):
    """Yields a function that runs one turn in an open session."""
    stack = contextlib.AsyncExitStack()
    session = runner.run(stack.enter_async_context(agent.open(SessionOptions(project=repo))))

    async def turn(prompt):
        async for event in session.send(prompt):
            end = event
        assert end.status == "completed", end

    try:
        yield lambda prompt="Hello": runner.run(turn(prompt))
    finally:
        runner.run(stack.aclose())


def compare(runner, name, repo):
    with (
        mock.patch.object(Wire, "running", autospec=True, side_effect=Wire.running) as started,
        live(runner, get_agent(name), repo) as ours,
    ):
        ours()
        direct = Direct(name, started.call_args.args[1], repo, started.call_args.kwargs["env"])
        with direct.process:
            through_us, directly = side_by_side(ours, direct.follow_up, rounds=41)
            direct.process.terminate()
        detail = f"{through_us * 1000:.1f} ms against {directly * 1000:.1f} ms"
        show(f"{name}: follow-up, less the protocol alone", (through_us - directly) * 1000, 10, "ms", detail)
        if name in COLD:
            cold = one_shot_command(COLD[name], "Hello", project=repo)
            times = side_by_side(ours, lambda: runner.run(run_command(cold)), rounds=5)
            show_ratio(f"{name}: follow-up / cold run", *times, limit=0.1)


with world(*wiring.WIRE) as (folder, _), asyncio.Runner() as runner:
    (Path.home() / wiring.OPENCODE_CATALOGUE).unlink()  # A user's cold run reads the whole list.
    repo = repos.create(folder / "project", repos.CALCULATOR)
    for name in sys.argv[1:] or wiring.WIRE:
        compare(runner, name, repo)

    flooder = AcpAgent(
        name="flood", command=sys.executable, args=[str(Path(wiring.__file__).with_name("acp_agent.py"))]
    )
    with live(runner, flooder, repo) as turn:
        many, few = side_by_side(lambda: turn("100000 flood"), lambda: turn("10000 flood"), rounds=3)
    show_ratio("100,000 deltas / 10,000 deltas (linear is 10)", many, few, limit=12)

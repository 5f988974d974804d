"""Asking the person at the terminal, without blocking the task's timeouts or Ctrl-C."""

import asyncio
import contextlib
import os
import re
import sys
import termios
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

from longrein._cli.terminal.console import Console
from longrein._core.text import spelled_out
from longrein.agents import ApprovalRequested, QuestionAsked, Refusal
from longrein.agents._internal import Approval

if TYPE_CHECKING:
    from longrein._git.trees import Change


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


class TerminalAsker:
    def __init__(
        self, console: Console | None = None, read: Callable[[str], Awaitable[str]] | None = None
    ) -> None:
        """`read` shows a prompt, and returns the line that answers it."""
        self.on_asking: Callable[[bool], None] = lambda is_asking: None
        """Is told when a question opens and closes, so that other output can keep off it."""
        self._console = console or Console(sys.stderr)
        self._has_ended = False
        self._read = read or self._read_a_line

    async def approve(self, request: ApprovalRequested) -> Approval:
        with self._asking():
            # In full, with nothing hidden: this is what the answer is about.
            first, *more = map(spelled_out, request.summary.split("\n"))
            self._console.line(("? ", "yellow"), "The agent wants to ", (first, "bold"))
            for line in more:
                self._console.line(("  | ", "yellow"), (line, "bold"))
            for line in request.detail.split("\n") if request.detail else ():
                self._console.line((f"  : {spelled_out(line)}", "dim"))
            if request.rule and request.rule != request.summary:
                self._console.line(f"  Always allows {spelled_out(request.rule)}")
            always = ", [a]lways for this project" if request.rule else ""
            while True:
                answer = await self._read(f"  Allow? [y]es, [N]o or no REASON{always}: ")
                if answer.lower() in ("y", "yes"):
                    return True
                if answer.lower() in ("a", "always") and request.rule:
                    return "always"
                if refused := re.fullmatch(r"(?is)(?:no?\b[\s,.:;!-]*(.*))?", answer):
                    return Refusal(refused[1]) if refused[1] else False

    async def answer(self, asked: QuestionAsked) -> str | None:
        with self._asking():
            numbered = {str(number): choice for number, choice in enumerate(asked.choices, 1)}
            self._console.line(("? ", "yellow"), (asked.question, "bold"))
            for number, choice in numbered.items():
                self._console.line(f"  {number}. {choice}")
            reply = await self._read("  Your answer (Enter leaves it to the agent): ")
            return numbered.get(reply, reply) or None

    async def decide_on_plan(self) -> bool | str:
        """Whether to carry it out, or how to amend it."""
        self._console.line()
        while not (answer := await self._read("Carry out this plan? [y]es, [n]o, or say what to change: ")):
            if self._has_ended:
                return False
        word = re.sub(r",? (please|thanks)$", "", answer.lower().rstrip(".!"))
        return {"y": True, "yes": True, "ok": True, "n": False, "no": False}.get(word, answer)

    async def confirm(self, question: str) -> bool:
        return (await self._read(f"{spelled_out(question)} [y/N]: ")).lower() in ("y", "yes")

    async def about_unexplained(self, change: "Change") -> bool:
        happened, verb = ("changed", "Restore") if change.old else ("appeared", "Delete")
        return await self.confirm(
            f"{change.path} {happened} during the task, by a command or by you. {verb} it?"
        )

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        self.on_asking(True)
        try:
            yield
        finally:
            self.on_asking(False)

    async def _read_a_line(self, prompt: str) -> str:
        loop, descriptor = asyncio.get_running_loop(), sys.stdin.fileno()
        termios.tcflush(descriptor, termios.TCIFLUSH)  # What was typed earlier answers nothing.
        self._console.write(prompt)
        readable = asyncio.Event()
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
            typed = os.read(descriptor, 65536)
            self._has_ended = not typed
            if typed.endswith(b"\n"):
                self._console.entered()
            return typed.decode(errors="replace").strip()
        finally:
            loop.remove_reader(descriptor)
            self._console.end_line()

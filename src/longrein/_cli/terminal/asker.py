"""Asking the person at the terminal, without blocking the task's timeouts or Ctrl-C."""

import asyncio
import os
import sys
import termios
from typing import Literal

from longrein._cli.terminal.console import Console
from longrein._core.text import spelled_out
from longrein.agents import ApprovalRequested, QuestionAsked


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


class TerminalAsker:
    def __init__(self) -> None:
        self._console = Console(sys.stderr)

    async def approve(self, request: ApprovalRequested) -> bool | Literal["always"]:
        # In full, with nothing hidden: this is what the answer is about.
        first, *more = map(spelled_out, request.summary.split("\n"))
        self._console.line(("? ", "yellow"), "The agent wants to ", (first, "bold"))
        for line in more:
            self._console.line(("  | ", "yellow"), (line, "bold"))
        for line in request.detail.split("\n") if request.detail else ():
            self._console.line((f"  : {spelled_out(line)}", "dim"))
        always = ", [a]lways for this project" if request.rule else ""
        while True:
            match (await self._read(f"  Allow? [y]es, [N]o{always}: ")).lower():
                case "y" | "yes":
                    return True
                case "a" | "always" if request.rule:
                    return "always"
                case "" | "n" | "no":
                    return False

    async def answer(self, asked: QuestionAsked) -> str | None:
        numbered = {str(number): choice for number, choice in enumerate(asked.choices, 1)}
        self._console.line(("? ", "yellow"), (asked.question, "bold"))
        for number, choice in numbered.items():
            self._console.line(f"  {number}. {choice}")
        reply = await self._read("  Your answer (Enter leaves it to the agent): ")
        return numbered.get(reply, reply) or None

    async def confirm(self, question: str) -> bool:
        return (await self._read(f"{spelled_out(question)} [y/N]: ")).lower() in ("y", "yes")

    async def _read(self, prompt: str) -> str:
        loop, descriptor = asyncio.get_running_loop(), sys.stdin.fileno()
        termios.tcflush(descriptor, termios.TCIFLUSH)  # What was typed earlier answers nothing.
        self._console.write(prompt)
        readable = asyncio.Event()
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
            typed = os.read(descriptor, 65536)
            if typed.endswith(b"\n"):
                self._console.entered()
            return typed.decode(errors="replace").strip()
        finally:
            loop.remove_reader(descriptor)
            self._console.end_line()

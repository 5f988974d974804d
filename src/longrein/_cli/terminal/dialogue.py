"""Plain questions, one after another. Where nobody is asked, each gets its default."""

import sys
import termios
from collections.abc import Sequence

import click

from longrein._cli.terminal.console import Console


class Dialogue:
    def __init__(self, *, asks: bool) -> None:
        self.asks = asks
        self.console = Console(sys.stderr if asks else sys.stdout)

    def say(self, text: str) -> None:
        self.console.line(text)

    def text(self, question: str, default: str = "") -> str:
        return self._read(f"{question} [{default}]: " if default else f"{question}: ") or default

    def secret(self, question: str) -> str:
        shown, hidden = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
        hidden[3] = hidden[3] & ~termios.ECHO | termios.ECHONL
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, hidden)
        try:
            return self.text(question)
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, shown)

    def choice(self, question: str, choices: Sequence[str], default: str) -> str:
        while (answer := self.text(f"{question} ({', '.join(choices)})", default)).lower() not in map(
            str.lower, choices
        ):
            self.say("That is not one of them.")
        return next(choice for choice in choices if choice.lower() == answer.lower())

    def confirm(self, question: str, *, default: bool) -> bool:
        if self.asks:
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed earlier agrees to nothing.
        answers = {"": default, "y": True, "yes": True, "n": False, "no": False}
        while (answer := self._read(f"{question} [{'Y/n' if default else 'y/N'}]: ").lower()) not in answers:
            self.say("Answer y or n.")
        return answers[answer]

    def _read(self, prompt: str) -> str:
        if not self.asks:
            return ""
        self.console.write(prompt)
        if not (line := sys.stdin.buffer.readline()):
            self.console.end_line()
            raise click.Abort
        self.console.entered()
        return line.decode(errors="replace").strip()

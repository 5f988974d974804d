"""The line that the user types on. It stays at the bottom, below all output, also while the agent works."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Callable

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.shortcuts import CompleteStyle

from longrein._cli.commands.chat.commands import HELP
from longrein._cli.terminal.asker import TerminalAsker
from longrein._cli.terminal.console import Console
from longrein._core.concurrency import abandon
from longrein._core.disk.state import folder_key, prepare, state_folder
from longrein._git.repository import existing_folder

_CTRL_C = "Ctrl-D or /quit ends the chat."
_FINISH_FIRST = "  To answer, first send your message, or clear it with Ctrl-U.\n> "
_LONGEST_WORD_OF_ANSWER = len("always")


class _AboveTheLine(Console):
    """It prints whole lines, and its status is a part of the prompt."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        super().__init__(sys.stdout)
        self.status_line = ""
        self.is_live = False
        self._redraw = redraw
        self._unwritten = ""
        self._is_due = False

    def flush(self) -> None:
        lines, newline, self._unwritten = self._unwritten.rpartition("\n")
        self._is_due = False
        super()._put(lines + newline)

    def _put(self, text: str) -> None:
        self._unwritten += text
        if not self.is_live:
            self.flush()
        elif "\n" in text and not self._is_due:
            self._is_due = True
            run_in_terminal(self.flush)

    def _draw_status(self, text: str) -> None:
        self.status_line = text
        self._redraw()


class Keyboard:
    def __init__(self, folder: str) -> None:
        (histories := prepare(state_folder()) / "history").mkdir(mode=0o700, exist_ok=True)
        self.console = _AboveTheLine(lambda: self._session.app.invalidate())
        self.asker = TerminalAsker(self.console, self._ask)
        self._messages: asyncio.Queue[str | None] = asyncio.Queue()
        self._question = ""
        self._answer: asyncio.Future[str] | None = None
        self._on_line: Callable[[str], bool] = lambda line: False
        self._on_interrupt: Callable[[], bool] = lambda: False
        self._session: PromptSession[str] = PromptSession(
            self._prompt,
            history=FileHistory(histories / folder_key(existing_folder(folder))),
            multiline=True,
            prompt_continuation="  ",
            key_bindings=self._keys(),
            completer=WordCompleter([usage.split()[0] for usage in HELP], sentence=True),
            complete_style=CompleteStyle.READLINE_LIKE,
            erase_when_done=True,
            enable_suspend=True,
        )

    @contextlib.asynccontextmanager
    async def opened(
        self, on_line: Callable[[str], bool], on_interrupt: Callable[[], bool]
    ) -> AsyncIterator[None]:
        """Each returns whether it has dealt with that: a line during a turn, or Ctrl-C."""
        self._on_line, self._on_interrupt, started = on_line, on_interrupt, asyncio.Event()
        reading = asyncio.create_task(self._read(started.set))
        await started.wait()
        self.console.is_live = True
        try:
            yield
        finally:
            await abandon(reading)
            self.console.is_live = False
            self.console.flush()

    async def next_message(self) -> str | None:
        return await self._messages.get()

    async def _read(self, on_start: Callable[[], None]) -> None:
        try:
            with contextlib.suppress(EOFError):
                await self._session.prompt_async(
                    pre_run=on_start, handle_sigint=False, set_exception_handler=False
                )
        finally:
            on_start()
            self.console.is_live = False
            self._on_interrupt()
            self._messages.put_nowait(None)

    async def _ask(self, question: str) -> str:
        """Keys go on to a message that was begun, so that no part of it is taken for an answer."""
        try:
            while self._session.default_buffer.text:
                self._show_question(_FINISH_FIRST)
                await asyncio.sleep(0.05)
            self._answer = asyncio.get_running_loop().create_future()
            self._show_question(question)
            return await self._answer
        finally:
            self._answer = None
            self._show_question("")

    def _show_question(self, question: str) -> None:
        self._question = question
        self._session.app.invalidate()

    def _prompt(self) -> ANSI:
        status = self.console.status_line
        return ANSI(self._question or (f"{status}\n> " if status else "> "))

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        is_typing = Condition(lambda: self._session.app.layout.has_focus(self._session.default_buffer))

        @keys.add("enter", filter=is_typing)
        def send(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if buffer.document.text_before_cursor.endswith("\\"):
                buffer.delete_before_cursor()
                return buffer.insert_text("\n")
            text, is_an_answer = buffer.text.strip(), self._answer is not None and not self._answer.done()
            buffer.reset(append_to_history=len(text) > _LONGEST_WORD_OF_ANSWER * is_an_answer)
            if self._answer and is_an_answer:
                self.console.line(self._question, text)
                self._answer.set_result(text)
            elif text:
                self.console.gap()
                self.console.line(("> " + text.replace("\n", "\n  "), "bold"))
                if not self._on_line(text):
                    self._messages.put_nowait(text)
            return None

        @keys.add("escape", "enter", filter=is_typing)
        @keys.add("c-j", filter=is_typing)
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("c-c")
        def interrupt(event: KeyPressEvent) -> None:
            if not self._on_interrupt():
                if not event.current_buffer.text:
                    self.console.line((_CTRL_C, "dim"))
                event.current_buffer.reset()

        return keys

"""What a plugin declares, and what it is given. Every function of a plugin may be plain or async."""

import logging
import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True, kw_only=True)
class Project:
    name: str
    path: Path
    agent: str | None
    model: str | None
    access: str
    description: str


@dataclass(frozen=True, kw_only=True)
class Result:
    exit_code: int | None
    """Negative for a signal; None when it timed out."""
    stdout: str
    stderr: str
    seconds: float

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


class Host(Protocol):
    """The bot, for as long as the plugin is loaded. Any thread may use it."""

    options: Mapping[str, Any]
    """The plugin's own table in the config."""
    config: Mapping[str, Any]
    """A copy of `commands`, `limits` and `notifications`, without the secret."""
    logger: logging.Logger
    projects: Sequence[Project]
    chats: Sequence[str]
    """Those that get notifications."""

    def active_project(self, chat: str | int) -> Project | None: ...

    def send(self, chat: str | int, text: str, *, code: bool = False) -> None:
        """Returns once the message is stored. `code` shows it as a code block."""

    def typing(self, chat: str | int) -> AbstractContextManager[None]:
        """For work outside a command. During one, the chat shows typing anyway."""


class Call(Protocol):
    """One use of a command."""

    host: Host
    chat: str
    """The chat's id, and in a topic `ID/TOPIC`."""
    sender: int
    project: Project | None
    text: str
    """What follows the command and its subcommand."""
    args: Sequence[str]
    """That text, split at white space."""

    def reply(self, text: str, *, code: bool = False) -> None:
        """Returns once the message is stored. `code` shows it as a code block."""

    def exec(
        self, program: str | os.PathLike[str], *args: str, env: Mapping[str, str] | None = None
    ) -> Result:
        """Run a program in the project, without a shell. `env` adds variables."""

    async def exec_async(
        self, program: str | os.PathLike[str], *args: str, env: Mapping[str, str] | None = None
    ) -> Result: ...


@dataclass(frozen=True, kw_only=True)
class Command:
    name: str
    description: str = ""
    handler: Callable[[Call], str | Awaitable[str | None] | None] | None = None
    """Text that it returns is a reply. With subcommands, it gets whatever names none of them."""
    subcommands: Sequence["Command"] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9_]{1,32}", self.name):
            raise ValueError(f"{self.name!r} cannot name a command: use up to 32 of a-z, 0-9 and _.")
        if not (callable(self.handler) or (self.handler is None and self.subcommands)):
            raise ValueError(f"The command {self.name} needs a function as its handler, or subcommands.")
        _check(self, ("description",), "subcommands")


@dataclass(frozen=True, kw_only=True)
class Plugin:
    name: str
    version: str = ""
    description: str = ""
    commands: Sequence[Command] = ()
    on_load: Callable[[Host], object] | None = None
    on_unload: Callable[[Host], object] | None = None

    def __post_init__(self) -> None:
        _check(self, ("name", "version", "description"), "commands")


def _check(declared: Command | Plugin, texts: Sequence[str], commands: str) -> None:
    """Now, while a mistake is still the plugin's failure and not the bot's."""
    for name in texts:
        if not isinstance(getattr(declared, name), str):
            raise TypeError(f"The {name} of {declared.name} is not a string.")
    listed = getattr(declared, commands)
    if not isinstance(listed, list | tuple) or not all(isinstance(item, Command) for item in listed):
        raise TypeError(f"The {commands} of {declared.name} are not a list of Command.")

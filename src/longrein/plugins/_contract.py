"""What a plugin declares, and what it is given. Every function of a plugin may be plain or async."""

import logging
import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from longrein.agents import Access


@dataclass(frozen=True, kw_only=True)
class Project:
    """One of the config's projects. In a conversation, it has the agent and model that were chosen there."""

    name: str
    path: Path
    agent: str | None
    """None for the first that is installed."""
    model: str | None
    """None for the agent's default."""
    access: Access
    """What its agent may do. It does not limit a plugin."""
    description: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a program ended. Of a stream over 1 MB, the middle is left out."""

    exit_code: int | None
    """Negative for a signal; None when it timed out."""
    stdout: str
    stderr: str
    seconds: float

    @property
    def timed_out(self) -> bool:
        """Whether it was ended for taking longer than `limits.command_timeout`."""
        return self.exit_code is None


class Host(Protocol):
    """The daemon, for as long as the plugin is loaded. Any thread may use it. It may gain members.

    A conversation is named by its chat's id, and a topic by `CHAT/TOPIC`.
    """

    @property
    def options(self) -> Mapping[str, Any]:
        """The plugin's own table in the config."""

    @property
    def config(self) -> Mapping[str, Any]:
        """The tables `commands`, `limits` and, if they are on, `webhooks`: with defaults, less the secret."""

    @property
    def logger(self) -> logging.Logger:
        """Writes to the daemon's log."""

    @property
    def projects(self) -> Sequence[Project]:
        """In the config's order."""

    @property
    def notified_conversations(self) -> Sequence[str]:
        """Those that get notifications."""

    def active_project(self, conversation: str | int) -> Project | None:
        """The project that is chosen there, if any."""

    def send(self, conversation: str | int, text: str, *, code: bool = False) -> None:
        """Returns once the message is stored for sending. `code` shows it as a code block."""

    def typing(self, conversation: str | int) -> AbstractContextManager[None]:
        """Show typing for the length of a `with` block. During a command, the chat shows it anyway."""


class Call(Protocol):
    """One use of a command. It ends when the handler returns. It may gain members."""

    @property
    def host(self) -> Host:
        """For what outlasts the command."""

    @property
    def conversation(self) -> str:
        """Where the command was sent, as the `Host` names it."""

    @property
    def sender(self) -> int:
        """The user's id in Telegram, and 0 in any other chat."""

    @property
    def sender_id(self) -> str:
        """The user's id as text, which no user of another chat service shares."""

    @property
    def project(self) -> Project | None:
        """The one that was chosen when the command was sent, if any."""

    @property
    def text(self) -> str:
        """What follows the command and its subcommand."""

    @property
    def args(self) -> Sequence[str]:
        """That text, split at white space."""

    def reply(self, text: str, *, code: bool = False) -> None:
        """Returns once the message is stored for sending. `code` shows it as a code block."""

    def exec(
        self,
        program: str | os.PathLike[str],
        /,
        *args: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
    ) -> Result:
        """Run a program in the project, without a shell. `env` adds variables.

        Raises `longrein.LongreinError` if no project is chosen, or the program cannot be started.
        """

    async def exec_async(
        self,
        program: str | os.PathLike[str],
        /,
        *args: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
    ) -> Result:
        """`exec`, for an async handler."""


@dataclass(frozen=True, kw_only=True)
class Command:
    """A chat command, such as /disk, or a subcommand, such as the `free` of /disk free."""

    name: str
    """Up to 32 of a-z, 0-9 and _, without the slash."""
    description: str = ""
    """For /help and the chat's menu."""
    handler: Callable[[Call], str | Awaitable[str | None] | None] | None = None
    """Text that it returns is a reply. With subcommands, it gets whatever names none of them."""
    subcommands: Sequence["Command"] = ()

    def __post_init__(self) -> None:
        _check_texts(self.name, name=self.name, description=self.description)
        if not re.fullmatch(r"[a-z0-9_]{1,32}", self.name):
            raise ValueError(f"{self.name!r} cannot name a command: use up to 32 of a-z, 0-9 and _.")
        if not (callable(self.handler) or (self.handler is None and self.subcommands)):
            raise ValueError(f"The command {self.name} needs a function as its handler, or subcommands.")
        _check_commands(self.name, self.subcommands)


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What a plugin's module offers, under the name `plugin`."""

    name: str
    version: str = ""
    description: str = ""
    """For /plugins, as are the name and version."""
    commands: Sequence[Command] = ()
    on_load: Callable[[Host], object] | None = None
    """Called when the daemon starts. If it raises, the plugin is not loaded."""
    on_unload: Callable[[Host], object] | None = None
    """Called when the daemon stops, which waits 2 seconds for it."""

    def __post_init__(self) -> None:
        _check_texts(self.name, name=self.name, version=self.version, description=self.description)
        _check_commands(self.name, self.commands)


# These run when the plugin is declared, while a mistake is still its failure and not the daemon's.


def _check_texts(owner: str, **texts: object) -> None:
    for field, text in texts.items():
        if not isinstance(text, str):
            raise TypeError(f"The {field} of {owner} is not a string.")


def _check_commands(owner: str, commands: object) -> None:
    if not isinstance(commands, list | tuple) or not all(isinstance(item, Command) for item in commands):
        raise TypeError(f"The commands of {owner} are not a list of Command.")
    names = [command.name for command in commands]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{owner} has two commands called {twice[0]}.")

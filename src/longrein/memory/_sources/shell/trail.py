"""Working out where commands ran, which no history file records. In doubt, the folder is unknown."""

import os
import re

from longrein.memory._model.privacy import is_sensitive
from longrein.memory._sources.folders import Folders
from longrein.memory._sources.shell.history import TypedCommand
from longrein.memory._sources.shell.syntax import simple_commands

_LONGEST_PAUSE = 3600
_MOST_UNTIMED = 25  # Closing a terminal leaves no mark, so without times a `cd` is trusted only so far.
_CHANGES_FOLDER = {"cd", "chdir", "pushd"}
_LEAVES = {
    *("exit", "logout", "exec", "su", "ssh", "tmux", "screen"),
    *("popd", "prevd", "nextd", "cdh", "z", "zi", "j", "workon"),
}
_SHELLS = {"bash", "zsh", "fish", "sh"}
_TRIVIAL = {"ls", "ll", "la", "l", "pwd", "clear", "reset", "history", "fg", "bg", "jobs"}
_BEFORE_COMMAND = {"builtin", "command", "time", "then", "else", "do", "if", "and", "or", "begin", "{", "!"}


class Trail:
    """Give it every command of one file, in order."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._folder: str | None = None
        self._previous: str | None = None
        self._when: int | None = None
        self._untimed = 0

    def lose(self) -> None:
        self._folder = self._previous = None

    def follow(self, command: TypedCommand) -> bool:
        """Whether the command is the project's, and worth keeping."""
        self._pass_time(command.when)
        inside: list[bool] = []
        names_path = is_private = False
        outer: list[tuple[str | None, str | None]] = []
        for words, operator in simple_commands(command.text):
            while words and words[0] in _BEFORE_COMMAND:
                del words[0]
            if words and not self._moves(words, operator) and words[0] not in _TRIVIAL:
                inside.append(self._folder is not None and self._folders.holds(self._folder))
                names_path = names_path or (not inside[-1] and any(map(self._is_project_path, words)))
            is_private = is_private or any(is_sensitive(word.rpartition("=")[2]) for word in words)
            if operator == "(":
                outer.append((self._folder, self._previous))
            elif operator == ")" and outer:
                self._folder, self._previous = outer.pop()
        is_private = is_private or command.text.startswith(" ")
        return bool(inside) and (all(inside) or names_path) and not is_private

    def _pass_time(self, when: int | None) -> None:
        """Time that runs backwards, or starts or stops being recorded, is another terminal's."""
        if when is None and self._when is None:
            self._untimed += 1
            if self._untimed > _MOST_UNTIMED:
                self.lose()
        elif when is None or self._when is None or not 0 <= when - self._when <= _LONGEST_PAUSE:
            self.lose()
        self._when = when

    def _moves(self, words: list[str], operator: str) -> bool:
        """Whether all that it does is change the folder."""
        program, *arguments = words
        if program in _CHANGES_FOLDER:
            targets = [word for word in arguments if word not in ("--", "-L", "-P", "/dev/null")]
            targets = targets or (["~"] if program == "cd" else [])
            self._enter(targets[0] if len(targets) == 1 and operator not in ("|", "&") else None)
            return True
        if not arguments and (program in _SHELLS or self._may_be_folder(program)):
            self.lose()  # zsh and fish enter a folder that is only named.
            return True
        if program in _LEAVES or (program == "sudo" and arguments[:1] in (["-i"], ["-s"], ["su"])):
            self.lose()
            return True
        return False

    def _enter(self, target: str | None) -> None:
        folder = self._previous if target == "-" else target and self._resolve(target)
        if folder and os.path.isdir(folder):  # noqa: PTH112 - this never raises
            self._previous, self._folder, self._untimed = self._folder, folder, 0
        else:
            self.lose()

    def _may_be_folder(self, word: str) -> bool:
        path = self._resolve(word)
        return not word.strip(".-") or (path is not None and os.path.isdir(path))  # noqa: PTH112

    def _is_project_path(self, word: str) -> bool:
        path = self._resolve(word.rpartition("=")[2]) if "/" in word else None
        return path is not None and self._folders.holds(path)

    def _resolve(self, word: str) -> str | None:
        word = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: os.path.expanduser("~"), word)  # noqa: PTH111
        if re.search(r"^~|[$`]", word) or not (word.startswith("/") or self._folder):
            return None
        return os.path.normpath(word if word.startswith("/") else f"{self._folder}/{word}")

"""The shell commands with which agents look around a project. Whether one may run is up to the policy."""

import re

from longrein.agents._access import shell

_NEVER_WRITE = ("cat", "cd", "cut", "echo", "grep", "head", "ls", "nl", "pwd", "tail", "true", "wc", "which")


def only_looks(script: str) -> bool:
    commands = shell.split(script)
    return commands is not None and all(map(_only_looks, commands))


def _only_looks(quoted: list[str]) -> bool:
    match [shell.unquote(word) for word in quoted]:
        case [program, *_] if program in _NEVER_WRITE:
            return True
        case _ if any(re.search(r"[*?\[]", re.sub(shell.QUOTED, "", word)) for word in quoted):
            return False  # A pattern may match a file that is named like an option.
        case ["rg", *words]:
            return not any(word.partition("=")[0] in ("--pre", "--hostname-bin") for word in words)
        case ["find", *words]:
            return not any(word.startswith(("-exec", "-ok", "-delete", "-fprint", "-fls")) for word in words)
        case ["sed", "-n", lines, *files]:
            return bool(re.fullmatch(r"[\d,$p;]+", lines)) and not any(f.startswith("-") for f in files)
        case ["sort", *words]:
            return all(re.fullmatch("-[nru]+", word) for word in words)
    return shell.files_read(" ".join(quoted), git=True) is not None

"""Reading a shell command just far enough to be sure of it. What is not understood is not approved."""

import re
import shlex
from collections.abc import Sequence

from longrein._core.errors import UsageError

# A word holds nothing that the shell would run or substitute: no $, backtick, backslash, ~, # or brace.
# Its parts start with different characters, and nothing after it can fail, so matching takes linear time.
_WORD = r"""(?:[\w@%+=:,./^*?\[\]-]|(?<=\w)~|'[^']*'|"[^"$`\\]*")+"""
_TOKEN = rf"[ \t]*(?:(2>&1|2>/dev/null)(?=[ \t;|]|$)|(&&|\|\||[|;])|({_WORD}))[ \t]*"
QUOTED = r"""'[^']*'|"[^"]*\""""
_SYSTEM_SHELL = r"(?:/usr/local|/usr|/opt/homebrew)?/bin/(?:ba|z|da)?sh"

# For each program that only reads, the options that keep it so and name no file.
_GIT_OPTIONS = (
    r"-[\dbnpsuw]+|-U\d+|--(?:short|branch|porcelain|stat|name-only|name-status|cached|staged|oneline"
    r"|graph|all|no-color|(?:format|pretty)=(?:(?!%\W?G).)*|(?:max-count|since|author|grep)=.*)"
)
_READERS = {
    "pwd": "",
    "ls": r"-[1aAdFhlrRSt]+",
    "cat": r"-n",
    "head": r"-[nc]?\d*",
    "tail": r"-[nc]?\d*",
    "wc": r"-[clmw]+",
    "grep": r"-[\dABCEFHIchilnorvw]+|--(?:include|exclude|exclude-dir)=.*",
    **{f"git {verb}": _GIT_OPTIONS for verb in ("status", "diff", "log", "show", "ls-files")},
}


def split(script: str) -> list[list[str]] | None:
    """The commands of a chain or pipeline, as words still in their quotes."""
    commands: list[list[str]] = [[]]
    token, position = re.compile(_TOKEN), 0
    script = script.strip(" \t\n")
    while position < len(script):
        if not (found := token.match(script, position)):
            return None
        position = found.end()
        if found[2]:
            commands.append([])
        elif found[3]:
            commands[-1].append(found[3])
    return commands if all(commands) else None


def unquote(word: str) -> str:
    return re.sub(QUOTED, lambda quoted: quoted[0][1:-1], word)


def _single(script: str) -> list[str] | None:
    commands = split(script)
    return [unquote(word) for word in commands[0]] if commands and len(commands) == 1 else None


def check_prefix(prefix: str) -> None:
    if not _single(prefix):
        raise UsageError(
            f"Cannot allow {prefix!r}: it is not the start of one plain command.",
            "Give words alone, such as 'npm test', without chains, redirections or variables.",
        )


def starts_with(script: str, prefixes: Sequence[str]) -> bool:
    """Whether `script` is one command, alone, whose first words are one of the prefixes."""
    words = _single(script) or []
    return any(start and words[: len(start)] == start for start in map(_single, prefixes))


def files_read(script: str, *, git: bool) -> list[str] | None:
    """The operands of a script that can only read them, or None if it might do anything else."""
    operands: list[str] = []
    commands = split(script)
    for quoted in commands or ():
        if any(re.search(r"[*?\[]", re.sub(QUOTED, "", word)) for word in quoted):
            return None  # A pattern may match a link that leads outside.
        program, *arguments = map(unquote, quoted)
        if program == "git" and git and arguments:
            program = f"git {arguments.pop(0)}"
        if program not in _READERS or " " in unquote(quoted[0]):
            return None
        end = arguments.index("--") if "--" in arguments else len(arguments)
        options = [word for word in arguments[:end] if word.startswith("-")]
        if not all(re.fullmatch(_READERS[program], option) for option in options):
            return None
        # Options count too: BSD programs take everything after the first operand for a file.
        operands += arguments
    return operands if commands else None


def unwrap(command: str) -> str:
    """The script inside `/bin/bash -lc SCRIPT`; any other command as it is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    match words:
        case [shell, "-c" | "-lc", script] if re.fullmatch(_SYSTEM_SHELL, shell):
            return script
    return command

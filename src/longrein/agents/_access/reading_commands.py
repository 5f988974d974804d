"""The shell commands with which agents look around a project. Whether one may run is up to the policy."""

import re
from collections.abc import Callable, Mapping, Sequence

from longrein.agents._access import shell
from longrein.agents._access.shell import Link

_NEVER_WRITE = ("cat", "cd", "cut", "echo", "grep", "head", "ls", "nl", "pwd", "tail", "true", "wc", "which")
_OF_GIT = (
    r"-[\dbnpsuw]+|-U\d+|--(?:short|branch|porcelain|stat|name-only|name-status|cached|staged|oneline"
    r"|graph|all|no-color|(?:format|pretty)=(?:(?!%\W?G).)*|(?:max-count|since|author|grep)=.*)"
)
# For each program that only reads, the options that keep it so, follow no link and name no file.
_OPTIONS = {
    "pwd": "",
    "true": "",
    "echo": r"-n|-+",
    "ls": r"-[1aAdFhlrRSt]+",
    "cat": r"-n",
    "nl": r"-ba",
    "head": r"-[nc]?\d*",
    "tail": r"-[nc]?\+?\d*",
    "wc": r"-[clmw]+",
    "cut": r"-[cf][\d,-]*|-d.?",
    "sort": r"-[fhnruV]+",
    "uniq": r"-[cdiu]+",
    "sed": r"-n",
    "grep": r"-[\dABCEFHIcehilmnoqrsvw]+|--(?:include|exclude|exclude-dir)=.*",
    "rg": (
        r"-[\dABCFHINSTUceghilmnoqstuvwx]+|--(?:files|files-with-matches|hidden|no-ignore|no-heading|count"
        r"|line-number|ignore-case|smart-case|fixed-strings|word-regexp|multiline|only-matching)"
        r"|--(?:glob|iglob|type|type-not|max-count|max-depth|context|color|sort|regexp)(?:=.*)?"
    ),
    "find": (
        r"-(?:i?name|i?path|i?regex|type|m(?:ax|in)depth|not|and|or|a|o|prune|print0?|empty|size|m(?:time|min)"
        r"|newer|\d+[ckMG]?)"
    ),
    **{f"git {verb}": _OF_GIT for verb in ("status", "diff", "log", "show", "ls-files")},
    "git blame": r"-[elnsw]+|-L[\d,+]*|--(?:line-)?porcelain",
    "git branch": r"-[arv]+|--(?:list|all|remotes|show-current|no-color|contains|(?:no-)?merged)",
}
_ADDRESS = r"(?:\d+|\$|/[^/\\\[\n]*/)"
_PRINTING = rf"{_ADDRESS}(?:,(?:{_ADDRESS}|\+\d+))?p"


def operands_of(link: Link, *, git: bool) -> list[str] | None:
    """The words, still quoted, that may name what a command reads. None if it might do anything else."""
    program, *arguments = link.words
    quoted = link.quoted[1:]
    if program == "git" and git and arguments and not shell.is_a_pattern(quoted[0]):
        program, quoted = f"git {arguments.pop(0)}", quoted[1:]
    if program not in _OPTIONS or " " in link.words[0] or any(word.startswith(("=", "^")) for word in quoted):
        return None  # zsh expands those two.
    # Also after `--`, which may be another option's value.
    if any(not re.fullmatch(f"--|{_OPTIONS[program]}", word) for word in arguments if word.startswith("-")):
        return None
    # Options count too: BSD programs take everything after the first operand for a file.
    return _WITH_MORE_TO_CHECK.get(program, list)(quoted)


def only_looks(script: str) -> bool:
    """Wherever that is."""
    links = shell.split(script)
    return links is not None and all(map(_only_looks, links))


def _only_looks(link: Link) -> bool:
    if link.words[0] in _NEVER_WRITE:
        return True
    if any(map(shell.is_a_pattern, link.quoted)):  # It may match a file that is named like an option.
        return False
    match link.words:
        case ["rg", *words]:
            return not any(word.partition("=")[0] in ("--pre", "--hostname-bin") for word in words)
        case ["find", *words]:
            return not any(word.startswith(("-exec", "-ok", "-delete", "-fprint", "-fls")) for word in words)
    return operands_of(link, git=True) is not None


def _of_sed(quoted: Sequence[str]) -> list[str] | None:
    match quoted:
        case ["-n", script, *files] if not shell.is_a_pattern(script):
            return files if re.fullmatch(rf"{_PRINTING}(?:; ?{_PRINTING})*", shell.unquote(script)) else None
    return None


def _without_names(quoted: Sequence[str]) -> list[str] | None:
    """`uniq` would write to the second, and `git branch` make a branch of the first."""
    return [] if all(re.fullmatch(r"-[\w-]*\w", word) for word in quoted) else None


def _of_branch(quoted: Sequence[str]) -> list[str] | None:
    lists = quoted[:1] and quoted[0] in ("--list", "--contains", "--merged", "--no-merged")
    return [*quoted] if lists else _without_names(quoted)


_WITH_MORE_TO_CHECK: Mapping[str, Callable[[Sequence[str]], list[str] | None]] = {
    "sed": _of_sed,
    "uniq": _without_names,
    "git branch": _of_branch,
}

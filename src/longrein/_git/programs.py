"""The programs that git's settings name. Git runs them as the user, and an agent may have edited one."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

KEYS = r"^(hook\..+\.(command|event)|filter\..+\.(clean|smudge|process)|core\.hookspath)$"
# These read or write objects and settings alone, and so start no hook and no filter.
WITHOUT_PROGRAMS = frozenset(
    {"cat-file", "commit-tree", "config", "diff-tree", "for-each-ref", "ls-tree", "merge-base", "merge-file"}
    | {"mktree", "pack-objects", "rev-list", "rev-parse", "var"}
)
_LFS = re.compile(r"git[- ]lfs (clean|smudge|filter-process)( --skip| --| %f)*")
_LOCATION = "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX"


def parse(listed: bytes) -> dict[str, str]:
    """The output of `git config --null --get-regexp`. The last value of a key holds."""
    entries = (os.fsdecode(entry).partition("\n") for entry in listed.split(b"\0") if entry)
    return {key: value for key, _, value in entries}


def name_in(key: str) -> str:
    return key.partition(".")[2].rpartition(".")[0]


def hooks_off(settings: Mapping[str, str]) -> dict[str, str]:
    """Since git 2.54 a hook can be a setting, which core.hooksPath does not stop."""
    return {f"hook.{name_in(key)}.enabled": "false" for key in settings if key.startswith("hook.")}


def filters(settings: Mapping[str, str]) -> dict[str, str]:
    """Their commands by key. Not those of Git LFS, which are no part of any project."""
    return {
        key: command
        for key, command in settings.items()
        if key.startswith("filter.") and command and not _LFS.fullmatch(command)
    }


def turned_off(key: str) -> dict[str, str]:
    return {key: "", f"filter.{name_in(key)}.required": "false"}


def run_in(folder: Path, key: str, command: str) -> dict[str, str]:
    """The filter then finds that checkout's scripts, tools and keys."""
    return {key: f"unset {_LOCATION}; cd {_quoted(str(folder), key)} || exit; {command}"}


def refused(key: str, script: str) -> dict[str, str]:
    """Git then fails, but only if a file needs the filter."""
    why = (
        f"The filter {name_in(key)} runs {script}, which has changes that an agent may have made. "
        "Read them, then commit them or take them back."
    )
    return {key: f"printf '%s\\n' {_quoted(why, key)} >&2; exit 1", f"filter.{name_in(key)}.required": "true"}


def files_named(command: str, root: Path) -> Iterator[str]:
    """The files of that tree which the command names, by their path or as a Python module."""
    for word in re.findall(r"""[^\s"'=;&|<>()`]+""", command):
        for path in (word, word.lstrip("/"), f"{word.replace('.', '/')}.py"):
            with contextlib.suppress(OSError, ValueError):
                if (root / path).is_file():
                    yield str((root / path).resolve().relative_to(root))


def _quoted(text: str, key: str) -> str:
    """Git expands %f in the commands that it starts for one file."""
    return shlex.quote(text if key.endswith(".process") else text.replace("%", "%%"))

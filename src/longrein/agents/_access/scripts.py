"""Where each command of a script would run, and which files a reading one would get."""

import fnmatch
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from longrein.agents._access import shell
from longrein.agents._access.paths import resolve
from longrein.agents._access.reading_commands import operands_of
from longrein.agents._access.shell import Link

_MOST_MATCHES = 5000


class Placed(NamedTuple):
    link: Link
    cwd: Path


def placed(script: str, cwd: Path) -> list[Placed] | None:
    """Less each `cd`. None unless it is certain where every command runs."""
    links, found = shell.split(script), list[Placed]()
    for number, link in enumerate(links or ()):
        if link.words[0] != "cd":
            found.append(Placed(link, cwd))
            continue
        assert links
        following = [later.operator for later in links[number + 1 :]]
        # After another command, it may be passed over. So must all that follows be.
        is_certain = not found or (link.operator == ";" or {*following} <= {"&&", "|"})
        if link.operator in ("|", "||") or following[:1] == ["|"] or not is_certain:
            return None
        if (target := _target_of(link, cwd)) is None:
            return None
        cwd = target
    return [*found, Placed(Link("", ["pwd"]), cwd)] if links else None  # Where it ends counts too.


def paths_read(command: Placed, project: Path) -> list[Path] | None:
    """None if it might do anything but read them."""
    link, cwd = command
    # Below the top, git could take a folder that the agent wrote for a repository, config and all.
    if (operands := operands_of(link, git=cwd == project)) is None:
        return None
    try:
        names = [*islice((name for word in operands for name in _expanded(word, cwd)), _MOST_MATCHES)]
    except RecursionError:  # A very long path, or `.**`, which climbs for ever.
        return None
    patterns = {shell.unquote(word) for word in operands}
    if len(names) == _MOST_MATCHES or any(name.startswith("-") and name not in patterns for name in names):
        return None
    return [cwd, *(resolve(name, cwd) for name in names)]


def _target_of(cd: Link, cwd: Path) -> Path | None:
    match cd.quoted:
        case [_, word] if not shell.is_a_pattern(word) and (name := shell.unquote(word))[:1] not in "-+=^~":
            # The shell goes back up by name, and the system by where a link leads.
            is_direct = (target := resolve(name, cwd)) == Path(os.path.normpath(cwd / name))
            is_searched_for = "CDPATH" in os.environ and not name.startswith(("/", "./"))
            if is_direct and not is_searched_for and os.access(f"{target}/.", os.X_OK):
                return target
    return None


def _expanded(quoted: str, cwd: Path) -> Iterator[str]:
    """The word itself, and all that any shell could make of it."""
    yield (word := shell.unquote(quoted))
    if shell.is_a_pattern(quoted):
        start = "/" if word.startswith("/") else ""
        yield from _matches(start, [part for part in word.split("/") if part], cwd)


def _matches(start: str, parts: Sequence[str], cwd: Path) -> Iterator[str]:
    if not parts:
        yield start
        return
    part, *rest = parts
    if not {*part} & {*"*?["}:
        yield from _matches(f"{start}{part}/", rest, cwd)
        return
    yield start  # It is read too. And so the limit ends a long search that finds nothing.
    try:
        entries = os.listdir(cwd / start)  # noqa: PTH208
    except (OSError, ValueError):
        return
    pattern = "*" if "[" in part else part.casefold()  # Shells differ in their classes and in case.
    for name in [*entries, *[".."] * part.startswith(".")]:
        if fnmatch.fnmatchcase(name.casefold(), pattern):
            yield from _matches(f"{start}{name}/", parts[1:], cwd)
            if "**" in part:  # In zsh, and in bash with an option.
                yield from _matches(f"{start}{name}/", parts, cwd)
    if "**" in part:
        yield from _matches(start, rest, cwd)

"""Finding projects in a folder, and the commands that they are likely to want."""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from longrein._core.text import decode, well_formed
from longrein.verify._internal import each_language, known

_SCRIPTS = ("test", "lint", "build", "dev")
_NOT_THE_USERS = ("vendor", "venv", "Library")


def languages(folder: Path) -> list[str]:
    return list(dict.fromkeys(kind.language for file, kind in known().kinds.items() if _has(folder, file)))


def scan(folder: Path, depth: int = 2) -> Iterator[Path]:
    """The folder if it is a project, else those up to two levels below it."""
    # A stray package.json does not make a project of the whole home folder.
    if languages(folder) and folder != Path.home().resolve():
        yield folder
    elif depth:
        try:
            names = sorted(entry.name for entry in folder.iterdir() if os.path.isdir(entry))  # noqa: PTH112 - pathlib's raises
        except OSError:
            return
        for name in names:
            if (
                name[0] != "."
                and name not in (*_NOT_THE_USERS, *known().package_folders)
                and name == well_formed(name)
            ):
                yield from scan((folder / name).resolve(), depth - 1)


def unused_name(folder: Path, taken: Collection[str]) -> str:
    name = folder.name or "root"
    choices = (name, f"{folder.parent.name}-{name}", *(f"{name}-{n}" for n in range(2, len(taken) + 2)))
    return next(choice for choice in choices if choice not in taken)


def propose_commands(folders: Iterable[Path]) -> dict[str, str]:
    """An alias is offered in every project, so one that fits only some names its program: test-cargo."""
    each = [dict.fromkeys(_commands(folder)) for folder in folders]
    found = dict.fromkeys(command for commands in each for command in commands)
    aliases = [alias for alias, _ in found]
    proposed = {}
    for alias, line in found:
        fits_all = aliases.count(alias) == 1 and all((alias, line) in commands for commands in each)
        proposed[alias if fits_all else f"{alias}-{Path(line.split()[0]).name}"] = line
    return proposed


def _commands(folder: Path) -> Iterator[tuple[str, str]]:
    for facts in each_language():
        manager = next((tool for lockfile, tool in facts.managers.items() if _has(folder, lockfile)), None)
        for file, kind in facts.kinds.items():
            for alias, line in kind.commands.items() if _has(folder, file) else ():
                program, _, rest = line.partition(" ")
                if (own := kind.own_copies.get(program)) and _has(folder, own):
                    yield alias, f"./{own} {rest}".strip()
                elif not kind.only_if_installed or shutil.which(program):
                    yield alias, line
            for script in _scripts(folder, file) if kind.script_runner else ():
                yield script, f"{manager or kind.script_runner} run {script}"


def _scripts(folder: Path, manifest: str) -> list[str]:
    try:
        scripts = (
            json.loads(decode((folder / manifest).read_bytes()))["scripts"] if _has(folder, manifest) else {}
        )
        return [script for script in _SCRIPTS if script in scripts]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []


def _has(folder: Path, name: str) -> bool:
    return os.path.isfile(folder / name)  # noqa: PTH113 - pathlib's raises in a folder that we may not enter

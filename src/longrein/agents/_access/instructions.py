"""What an agent is told: its access level, and the project's AGENTS.md or CLAUDE.md.

The switches that keep a repository's settings out also drop its instructions, so we read those ourselves.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein._core.text import decode
from longrein.agents._access.paths import resolve
from longrein.agents._model.options import LaunchOptions

_FILE_LIMIT = 128 * 1024
_MOST_FILES = 64
_LEVELS = {
    "readonly": "You have read-only access: read and search this project, and change nothing.",
    "read-write": (
        "You may read and edit files in this project. Anything more needs the user's approval and may be "
        "refused; if it is, carry on without it."
    ),
}


def briefing(options: LaunchOptions, *, own: Sequence[str], loaded: bool) -> str:
    """`own` are patterns for the files that this agent reads by itself, which it has if `loaded`."""
    sections = [_LEVELS.get(options.access, "")]
    if options.allow_commands and options.access != "full":
        prefixes = ", ".join(f"`{prefix}`" for prefix in options.allow_commands)
        sections.append(
            f"Approved ahead, if run alone or piped into `tail`, `grep` and the like: {prefixes}."
        )
    if options.sandbox:
        sections.append(
            "Commands need no approval. They run in a sandbox, and only the tests have a network."
        )
    elif options.runs_checks:
        sections.append("You may run the project's tests, builds and linters unasked. Redirect into no file.")
    seen: set[Path] = set()
    for folder in folders_down_to(options):
        files = [file for pattern in own for file in sorted(folder.glob(pattern))]
        if files and loaded:
            continue
        if not any(file.parent == folder or file.name == "CLAUDE.md" for file in files):
            files += [folder / "AGENTS.md", folder / "CLAUDE.md"]
        for file in files:
            sections += _read(file, options.project, seen)
    if not loaded and not options.loads_project_settings:
        sections.append("Before you work in a subfolder, read its own AGENTS.md or CLAUDE.md if it has one.")
    return "\n\n".join(filter(None, sections))


def folders_down_to(options: LaunchOptions) -> list[Path]:
    """From the project's top to the folder where the agent starts."""
    upwards = (options.folder, *options.folder.parents)
    return [folder for folder in reversed(upwards) if folder.is_relative_to(options.project)]


def settings_folders(options: LaunchOptions) -> list[Path]:
    """Where an agent looks for a repository's settings: up to the git root, even above the project."""
    upwards = (options.folder, *options.folder.parents)
    top = next(
        (folder for folder in (options.project, *options.project.parents) if (folder / ".git").exists()),
        options.project,
    )
    return [folder for folder in reversed(upwards) if folder.is_relative_to(top)]


def links_out(options: LaunchOptions, names: Sequence[str]) -> bool:
    """Whether an agent that read these instruction files itself would be led out of the repository."""
    folders = settings_folders(options)
    return any(not resolve(name, folder).is_relative_to(folders[0]) for folder in folders for name in names)


def _read(file: Path, project: Path, seen: set[Path]) -> Iterator[str]:
    """The file and those that it names as `@path`. Neither a link nor an import may leave the project."""
    real = resolve(file, project)
    if real in seen or len(seen) >= _MOST_FILES or not real.is_relative_to(project):
        return
    try:
        if not real.is_file():
            return
        with real.open("rb") as stream:
            data = stream.read(_FILE_LIMIT + 1)
    except OSError:
        return
    seen.add(real)
    text = decode(data[:_FILE_LIMIT]).replace("\r\n", "\n")
    cut = "\n[The file goes on: read it for the rest.]" if len(data) > _FILE_LIMIT else ""
    yield f"# The project's instructions in {real.relative_to(project)}\n\n{text}{cut}"
    for imported in re.findall(r"(?:^|\s)@([\w./-]*\w)", text):
        yield from _read(real.parent / imported, project, seen)

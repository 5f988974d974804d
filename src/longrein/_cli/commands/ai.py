"""`longrein ai`."""

import builtins
import keyword
import re
import sys
from pathlib import Path

import click

from longrein._cli import options
from longrein._cli.setup import ai_templates
from longrein._cli.terminal.console import Console
from longrein._core.errors import UsageError
from longrein._git.repository import existing_folder

_LONGEST_NAME = 64  # What providers allow for a tool.

_force = click.option("--force", is_flag=True, help="Overwrite the module if it exists.")


@click.group()
def ai() -> None:
    """Write the first files of an application that uses longrein.ai.

    \b
    Example:
      longrein ai init
    """


@ai.command()
@options.folder
@_force
def init(folder: str, force: bool) -> None:
    """Write ai_manager.py, and add the providers' variables to .env.example.

    \b
    Example:
      longrein ai init -C ~/src/app
    """
    root = existing_folder(folder)
    example = root / ".env.example"
    if example.is_symlink():  # It may lead to the real .env.
        raise UsageError(f"{example} is a link.", "Make it a file of its own.")
    addition = _missing_variables(example.read_bytes() if example.exists() else b"")
    _write(root / "ai_manager.py", ai_templates.MANAGER, force=force)
    console = Console(sys.stdout)
    if addition:
        with example.open("ab") as file:
            file.write(addition)
        console.line(f"Added variables to {example}")
    console.line("Next: set a key and a model in the environment, and import ai_manager at start-up.")


@ai.command("make-assistant")
@click.argument("name")
@click.option("--structured", is_flag=True, help="Answer with a dataclass instead of text.")
@options.folder
@_force
def make_assistant(name: str, structured: bool, folder: str, force: bool) -> None:
    """Write an assistant's class to assistants/NAME.py.

    \b
    Example:
      longrein ai make-assistant support-agent --structured
    """
    words = _words_of(name)
    module, kind = "_".join(words).lower(), "".join(word[0].upper() + word[1:] for word in words)
    if keyword.iskeyword(module) or _is_taken(kind):
        raise UsageError(f"The name {name!r} is taken in Python.", f"Add a word, as in {module}-assistant.")
    template = ai_templates.STRUCTURED_ASSISTANT if structured else ai_templates.ASSISTANT
    _write_in_package(existing_folder(folder) / "assistants", module, template.format(name=kind), force=force)


@ai.command("make-tool")
@click.argument("name")
@options.folder
@_force
def make_tool(name: str, folder: str, force: bool) -> None:
    """Write a tool's function to tools/NAME.py.

    \b
    Example:
      longrein ai make-tool look-up-order
    """
    function = "_".join(_words_of(name)).lower()
    if _is_taken(function):
        raise UsageError(f"The name {name!r} is taken in Python.", f"Add a word, as in {function}-tool.")
    source = ai_templates.TOOL.format(name=function)
    _write_in_package(existing_folder(folder) / "tools", function, source, force=force)


def _words_of(name: str) -> list[str]:
    if re.search(r"[/\\.]", name):
        raise UsageError(
            f"{name!r} is a path, not a name.", "Give a name such as order-status, and the folder with -C."
        )
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9 _-]*", name):
        raise UsageError(
            f"{name!r} cannot be a name.", "Start with a letter, and use ASCII letters, digits, - and _."
        )
    words = re.sub(r"[_-]|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).split()
    if len("_".join(words)) > _LONGEST_NAME:
        raise UsageError("The name is too long.", f"Keep it to {_LONGEST_NAME} characters.")
    return words


def _is_taken(identifier: str) -> bool:
    """By the language, or by the template's own import."""
    return keyword.iskeyword(identifier) or hasattr(builtins, identifier) or identifier == "ai"


def _missing_variables(present: bytes) -> bytes:
    """What to append, in the file's own line endings. One that is commented out counts as there."""
    named = re.findall(r"(?m)^[\ufeff#\t ]*(?:export +)?(\w+) *=", present.decode(errors="replace"))
    lines = [f"{name}={value}" for name, value in ai_templates.VARIABLES.items() if name not in named]
    if not lines:
        return b""
    gap = [] if not present else [""] if present.endswith(b"\n") else ["", ""]
    return ("\r\n" if b"\r\n" in present else "\n").join([*gap, "# longrein.ai", *lines, ""]).encode()


def _write_in_package(package: Path, module: str, source: str, *, force: bool) -> None:
    if not package.is_dir():
        package.mkdir()
        (package / "__init__.py").touch()
    _write(package / f"{module}.py", source, force=force)


def _write(path: Path, source: str, *, force: bool) -> None:
    if force:
        path.unlink(missing_ok=True)  # A link is replaced, not written through.
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(source)
    except FileExistsError:
        raise UsageError(f"{path} exists already.", "Add --force to overwrite it.") from None
    Console(sys.stdout).line(f"Wrote {path}")

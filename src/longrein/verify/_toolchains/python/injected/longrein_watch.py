"""Keeps a test run, and each Python that it starts, away from other copies of the project.

It runs as `sitecustomize`, from a folder that also holds `folders`: this tree, our scripts, the copies.
It writes what it could not prevent to `loaded` and `started`, and imports no more than Python has by now.
"""

# ruff: noqa: PTH110, PTH113, PTH117, PTH118, PTH119, PTH120, PTH123

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)
_LAUNCHERS = ("sh", "bash", "dash", "zsh", "env", "make", "uv", "poetry")
_open, _write, _close = os.open, os.write, os.close  # Tests may fake the file system.

with open(os.path.join(_HERE, "folders"), "rb") as _stream:
    _ROOT, _INJECTED, *_COPIES = os.fsdecode(_stream.read()).split("\0")
_HARMLESS = [_ROOT, _INJECTED, os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix)]


def copy_around(path: str) -> str | None:
    """The innermost folder decides: a checkout may hold a worktree, or the environment."""
    for form in (path, os.path.realpath(path)):
        around = [folder for folder in (*_HARMLESS, *_COPIES) if (form + "/").startswith(folder + "/")]
        if around and max(around, key=len) in _COPIES:
            return max(around, key=len)
        if _ROOT in around:
            break
    return None


def in_this_tree(entry: str) -> str:
    copy = copy_around(entry)
    twin = _ROOT + os.path.realpath(entry)[len(copy) :] if copy else entry
    return twin if os.path.exists(twin) else entry


def escapes(program: str, arguments: list[str], env: Any) -> bool:
    """Whether it may be a Python, or start one, that will not run this file."""
    name = os.path.basename(program)
    is_python = name.startswith(("python", "pypy"))
    for word in arguments[1:] if is_python else ():
        if not word.startswith("-") or word[1:2] in "cm":
            break
        if word[1] not in "-WX" and ("I" in word or "E" in word):
            return True
    is_script = name.endswith((".py", ".sh")) or os.path.isfile(os.path.join(sys.prefix, "bin", name))
    search = os.fsdecode((os.environ if env is None else env).get("PYTHONPATH", ""))
    return (is_python or is_script or name in _LAUNCHERS) and _HERE not in search.split(os.pathsep)


def note(kind: str, text: str) -> None:
    descriptor = _open(os.path.join(_HERE, kind), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    _write(descriptor, os.fsencode(text))
    _close(descriptor)


def watch(event: str, details: tuple[Any, ...]) -> None:
    if event not in ("exec", "subprocess.Popen", "os.exec", "os.posix_spawn"):
        return
    try:
        if event == "exec":
            file = details[0].co_filename
            if os.path.isabs(file) and copy_around(file):
                note("loaded", file)
        else:
            program, arguments = os.fsdecode(details[0]), [os.fsdecode(word) for word in details[1]]
            if escapes(program, arguments, details[-1]):
                note("started", program)
    except Exception:  # It would be raised in the test, which has done nothing wrong.
        return


def run_the_other_sitecustomize() -> None:
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


sys.path[:] = [in_this_tree(entry) for entry in sys.path if entry != _HERE]
sys.addaudithook(watch)
run_the_other_sitecustomize()

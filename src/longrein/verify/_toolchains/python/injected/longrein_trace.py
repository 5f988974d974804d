"""Notes which tests run some lines, in a test run and in each Python that it starts.

It runs as `sitecustomize`, from a folder that also holds `lines`, and appends to `hits` there. A call is
compiled in before each of the lines, so other code runs at full speed, and coverage.py is not displaced.
"""

# ruff: noqa: PTH118, PTH119, PTH120, PTH123

from __future__ import annotations

import _ast
import builtins
import os
import sys
from _frozen_importlib_external import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)
_HITS = os.path.join(_HERE, "hits")
_open, _write, _close, _compile = os.open, os.write, os.close, compile  # Tests may patch them.
_get_code, _to_code = SourceFileLoader.get_code, SourceFileLoader.source_to_code

with open(os.path.join(_HERE, "lines"), "rb") as _stream:
    _parts = os.fsdecode(_stream.read()).split("\0")
_FILES, _LINES = _parts[::2], [set(map(int, part.split())) for part in _parts[1::2]]
_NAMES = {os.path.basename(file) for file in _FILES}
_ours: list[object] = []


class Tracer:
    """It is a built-in while the tests run, and a runner tells it of each test."""

    def __init__(self) -> None:
        test, _, phase = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")
        self.enter(test if phase == "(call)" else "")

    def enter(self, test: str) -> None:
        self.test = test
        self._seen: set[str] = set()

    def hit(self, place: str) -> None:
        if place not in self._seen:
            self._seen.add(place)
            try:
                descriptor = _open(_HITS, os.O_WRONLY | os.O_APPEND)
                _write(descriptor, f"{place} {self.test}\n".encode(errors="replace"))
                _close(descriptor)
            except OSError:  # It would be raised in the code under test.
                pass


def number_of(file: str) -> int | None:
    real = os.path.realpath(file) if file.rpartition("/")[2] in _NAMES else None
    return _FILES.index(real) if real in _FILES else None


def get_code(loader: Any, name: str) -> Any:
    """Past the cache of bytecode, both ways."""
    number = number_of(str(loader.path))
    if number is None or type(loader).source_to_code is not _to_code:
        return _get_code(loader, name)
    tree: Any = _compile(loader.get_data(loader.path), loader.path, "exec", _ast.PyCF_ONLY_AST, True)
    add_calls(tree, number)
    _ours.append(_compile(tree, loader.path, "exec", 0, True))
    return _ours[-1]


def add_calls(node: Any, number: int) -> None:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = []
        for inner in getattr(node, field, ()):
            add_calls(inner, number)
            is_text = isinstance(inner, _ast.Expr) and isinstance(inner.value, _ast.Constant)
            if isinstance(inner, _ast.stmt) and inner.lineno in _LINES[number] and not is_text:
                call = "\n" * (inner.lineno - 1) + f"__longrein__.hit('{number} {inner.lineno}')"
                block += _compile(call, "", "exec", _ast.PyCF_ONLY_AST, True).body  # type: ignore[attr-defined]
            block.append(inner)
        if block:
            setattr(node, field, block)


def watch(event: str, details: tuple[Any, ...]) -> None:
    """For what runs unseen: a file as a script or through another loader, a program without this folder."""
    if event not in ("exec", "subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"):
        return
    try:
        if event == "exec":
            number = number_of(details[0].co_filename)
            if number is not None and not any(details[0] is code for code in _ours):
                tracer.hit(f"{number} 0")
            return
        is_shell = event == "os.system"
        env = os.environ if is_shell or details[-1] is None else details[-1]
        words = " ".join(map(os.fsdecode, details if is_shell else details[1])).split()
        is_isolated = any(word[0] == "-" and len(word) < 6 and set(word) & set("IES") for word in words)
        if is_isolated or "PYTHONPATH" in "".join(words) or _HERE not in env.get("PYTHONPATH", ""):
            tracer.hit("-1 0")
    except Exception:
        tracer.hit("-1 0")


def run_the_other_sitecustomize() -> None:
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


builtins.__longrein__ = tracer = Tracer()  # type: ignore[attr-defined]
SourceFileLoader.get_code = get_code  # type: ignore[assignment]
sys.path[:] = [entry for entry in sys.path if entry != _HERE]
if hasattr(sys, "addaudithook"):
    sys.addaudithook(watch)
    tracer.hit("-1 1")
else:
    tracer.hit("-1 0")
run_the_other_sitecustomize()

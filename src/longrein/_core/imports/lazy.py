"""Names that are imported when they are first used.

A module shows their imports to type checkers, under `TYPE_CHECKING`. Those same lines say where each is.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from importlib import import_module


def on_first_use(file: str) -> Callable[[str], object]:
    """A module's `__getattr__`."""

    def find(name: str) -> object:
        if name not in _homes(file):
            raise AttributeError(f"{file} has no attribute {name!r}")
        return getattr(__import__(_homes(file)[name], fromlist=[name]), name)

    return find


def exports_of(
    package: str, names: Sequence[str], subpackages: Sequence[str] = ()
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A public package's `__getattr__` and `__dir__`."""
    module = sys.modules[package]

    def find(name: str) -> object:
        if name in subpackages:
            return import_module(f"{package}.{name}")
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return on_first_use(str(module.__file__))(name)

    return find, lambda: [*{*names, *(name for name in vars(module) if name.startswith("__"))}]


@functools.cache
def _homes(file: str) -> dict[str, str]:
    import ast  # `longrein --version` should load next to nothing.
    from pathlib import Path

    imports = (
        node for node in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(node, ast.ImportFrom)
    )
    return {alias.name: node.module for node in imports if node.module for alias in node.names}

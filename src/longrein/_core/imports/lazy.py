"""Names that are imported when they are first used."""

import ast
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path


def exports_of(
    package: str, names: Sequence[str], modules: Sequence[str], subpackages: Sequence[str] = ()
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__`, which looks for its public names in these modules, and its `__dir__`."""

    def find(name: str) -> object:
        if name in subpackages:
            return import_module(f"{package}.{name}")
        for module in modules if name in names else ():
            if (value := getattr(import_module(f"{package}.{module}"), name, None)) is not None:
                return value
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    def listed() -> list[str]:
        return [*{*names, *(name for name in vars(sys.modules[package]) if name.startswith("__"))}]

    return find, listed


def on_first_use(file: str) -> Callable[[str], object]:
    """A module's `__getattr__`, which carries out one of the imports that it shows to type checkers."""
    homes = {
        alias.name: node.module
        for node in ast.walk(ast.parse(Path(file).read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"{file} has no attribute {name!r}")
        return getattr(__import__(homes[name], fromlist=[name]), name)

    return find

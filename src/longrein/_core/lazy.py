"""Public names that are imported when they are first used."""

from collections.abc import Callable, Sequence
from importlib import import_module


def exports_of(package: str, names: Sequence[str], modules: Sequence[str]) -> Callable[[str], object]:
    """A `__getattr__` for a package, which looks for its public names in these of its modules."""

    def find(name: str) -> object:
        for module in modules if name in names else ():
            if (value := getattr(import_module(f"{package}.{module}"), name, None)) is not None:
                return value
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find

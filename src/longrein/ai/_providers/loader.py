"""Importing a vendor's SDK, which takes seconds, without stopping the application's event loop."""

import threading
from dataclasses import dataclass, field
from importlib import import_module

from longrein._core.concurrency import call
from longrein.ai._model.errors import require_packages

_loaded: set[str] = set()
_importing = threading.Lock()


@dataclass(frozen=True)
class Endpoint:
    protocol: str
    address: str
    key: str | None = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)


async def load(protocol: str) -> None:
    sdk = "anthropic" if protocol == "messages" else "openai"
    if sdk not in _loaded:
        await call(_import, sdk)


def _import(sdk: str) -> None:
    require_packages("pydantic_ai", sdk)
    with _importing:
        for module in (f"pydantic_ai.models.{sdk}", f"{sdk}.resources", f"{__package__}.adapter"):
            import_module(module)
        _loaded.add(sdk)

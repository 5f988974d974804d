"""What every tool does first: have the access policy decide."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from longrein import ai
from longrein._core.errors import LongreinError
from longrein.agents._access.paths import resolve
from longrein.agents._access.policy import Action
from longrein.agents._access.tools import new_text_in
from longrein.agents._model.events import ActionKind
from longrein.agents._session.host import SessionHost

OUTPUT_LIMIT = 30_000
"""Characters of one tool's result."""


async def require(host: SessionHost, action: Action) -> None:
    if not await host.allows(action):
        raise ai.ToolError(host.refusal)


async def permitted_path(host: SessionHost, kind: ActionKind, tool: str, path: str, text: str = "") -> Path:
    """Where the path leads. The tool must use this, the one that was judged."""
    folder = host.cwd
    real = resolve(path, folder)
    await require(host, Action(kind=kind, tool=tool, paths=(real,), detail=new_text_in({"content": text})))
    # It may have become a link while the user was thinking.
    if ".." in real.parts or resolve(real, folder) != real:
        raise ai.ToolError(f"It is not clear where {path} leads. Give the file's real path.")
    return real


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """The model can put these right, so it gets to read them."""
    try:
        yield
    except (OSError, UnicodeError, LongreinError) as error:
        raise ai.ToolError(str(error)) from None

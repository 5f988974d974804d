"""Asking Codex about its hooks. It alone can say which it trusts, since that goes by a hash of its own."""

import asyncio
import contextlib
import json
from pathlib import Path
from typing import Any

from longrein import _process
from longrein._core.concurrency import abandon, first_of
from longrein._core.tables import table, tables
from longrein._process import environments
from longrein._version import __version__
from longrein.agents._adapters.program import STATUS_TIMEOUT
from longrein.agents._model.contract import AgentError

_LIST = 2


async def hooks_as_codex_sees_them(project: Path) -> list[dict[str, Any]]:
    """Each has `eventName`, `command`, `enabled` and `trustStatus`."""
    answer: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()

    def receive(line: bytes) -> None:
        with contextlib.suppress(ValueError):
            if (record := table(json.loads(line))).get("id") == _LIST and not answer.done():
                answer.set_result(record)

    hello = {"clientInfo": {"name": "longrein", "version": __version__}}
    async with _process.spawn(
        ["codex", "app-server"],
        cwd=Path("/"),
        env=environments.inherited(),
        on_stdout=_process.Lines(receive).feed,
        on_stderr=lambda data: None,
        patience=5,
    ) as child:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": _LIST, "method": "hooks/list", "params": {"cwds": [str(project)]}},
        ):
            child.write(json.dumps(message).encode() + b"\n")
        ending = asyncio.create_task(child.wait())
        await first_of(answer, ending, within=STATUS_TIMEOUT)
        await abandon(ending)
    if not (answer.done() and "result" in answer.result()):
        raise AgentError("codex did not list its hooks.", "Upgrade it, or look at `/hooks` in it.")
    return [
        hook
        for each in tables(table(answer.result(), "result").get("data"))
        for hook in tables(each.get("hooks"))
    ]

"""An agent whose edits are scripted. Everything around it is real, the access policy included."""

import contextlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from longrein.agents import (
    Adapter,
    AgentStatus,
    Connection,
    Host,
    Image,
    Session,
    SessionOptions,
    TextDelta,
    ToolCompleted,
    ToolStarted,
)

Edits = Mapping[str, str | bytes | None]


class FakeAgent:
    """Turn N writes `edits[N]`, where None deletes a file, and then says `replies[N]`.

    Past the end of its script it changes nothing and says "Done.". `prompts` holds what it was sent.
    """

    _reports_every_call = True

    def __init__(
        self, edits: Sequence[Edits] = (), *, replies: Sequence[str] = (), name: str = "fake"
    ) -> None:
        self.name = name
        self.prompts: list[str] = []
        self._edits = list(edits)
        self._replies = list(replies)

    def installed(self) -> bool:
        return True

    async def status(self) -> AgentStatus:
        return AgentStatus(name=self.name, available=True)

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return Adapter(name=self.name, connect=self._connect).open(options)

    async def clear_session(self, session_id: str) -> None:
        """It keeps nothing for a session."""

    @contextlib.asynccontextmanager
    async def _connect(self, host: Host, resume: str | None) -> AsyncIterator[Connection]:
        host.started(resume or f"fake-{os.urandom(4).hex()}", model=host.options.model)
        yield _Script(self, host)

    def _take_turn(self, prompt: str) -> tuple[Edits, str]:
        self.prompts.append(prompt)
        return self._edits.pop(0) if self._edits else {}, self._replies.pop(0) if self._replies else "Done."


class _Script:
    alive = True

    def __init__(self, agent: FakeAgent, host: Host) -> None:
        self._agent = agent
        self._host = host

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        edits, reply = self._agent._take_turn(prompt)
        for name, content in edits.items():
            call_id = f"{len(self._agent.prompts)}:{name}"
            self._host.emit(ToolStarted(id=call_id, name="edit", summary=name, input={"path": name}))
            self._host.emit(ToolCompleted(id=call_id, ok=await self._edit(name, content)))
        self._host.emit(TextDelta(text=reply))

    async def interrupt(self) -> None:
        """Nothing here takes time but a request for approval, and that ends with the turn."""

    async def _edit(self, name: str, content: str | bytes | None) -> bool:
        file = Path(os.path.realpath(self._host.cwd / name))
        if not await self._host.permit("edit", "edit", paths=[file]):
            return False
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        self._host.changed(file)
        return True

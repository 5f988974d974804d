"""An installed agent as a provider for `longrein.ai`, so that a subscription can stand in for a key."""

import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from longrein import ai
from longrein._core.concurrency import uninterrupted
from longrein._core.errors import LongreinError
from longrein._core.values import Reason
from longrein.agents._adapters.program import ProgramAgent
from longrein.agents._model.contract import Agent, Image, Session, SessionOptions
from longrein.agents._model.events import RetryScheduled, TextDelta, TurnCompleted
from longrein.agents._model.failures import ReportedError, status_in
from longrein.agents._oneshot.messages import flatten_messages
from longrein.agents._registry import get_agent
from longrein.agents._session.cleanup import clear_session
from longrein.agents._session.driver import LiveSession

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_FAILURES: dict[str, tuple[type[ai.AiError], str]] = {
    "authentication": (ai.AuthenticationError, "had its login or key rejected"),
    "rate-limit": (ai.RateLimitError, "has hit a rate limit"),
    "login": (ai.ConfigurationError, "is not logged in"),
    "missing-tool": (ai.ConfigurationError, "is not installed"),
    "too-old": (ai.ConfigurationError, "is too old"),
    "timeout": (ai.RunTimeoutError, "did not answer in time"),
    "idle-timeout": (ai.RunTimeoutError, "did not answer in time"),
}


class AgentProvider:
    """An installed agent as an `ai.Provider`.

    Each request is a session of its own, in an empty folder, in which the agent may use no tool.
    """

    max_retries = 0
    """The agent has already tried again."""

    def __init__(self, agent: str | Agent, *, model: str | None = None) -> None:
        try:
            self._agent = get_agent(agent) if isinstance(agent, str) else agent
        except LongreinError as error:
            raise ai.ConfigurationError(error.cause, error.remedy) from None
        self.name = self._agent.name
        self.model = model
        sees = isinstance(self._agent, ProgramAgent)  # Of any other agent, we cannot know.
        self.capabilities = ai.Capabilities(streaming=True, media_types=_IMAGES if sees else ())

    async def complete(self, request: ai.Request, /) -> ai.Completion:
        if request.temperature is not None or request.options:
            cause = f"The provider {self.name} takes no `temperature` and no `provider_options`."
            raise ai.UnsupportedCapabilityError(cause, "Leave them out, or choose another provider.")
        prompt, images = _prompt(request), self._images(request.messages)
        with tempfile.TemporaryDirectory(prefix="longrein-") as folder:
            options = SessionOptions(project=Path(folder), model=request.context.model, allowed_tools=())
            session = None
            try:
                async with self._agent.open(options) as session:
                    return await self._answer(session, prompt, images, request.on_text)
            finally:
                if session and session.id:
                    await uninterrupted(clear_session(self._agent, session.id))

    async def _answer(
        self, session: Session, prompt: str, images: Sequence[Image], on_text: Callable[[str], None] | None
    ) -> ai.Completion:
        said: list[str] = []
        async for event in session.send(prompt, images=images):
            if isinstance(event, TextDelta):
                said.append(event.text)
                if on_text:
                    on_text(event.text)
            elif isinstance(event, RetryScheduled):
                if said and on_text:  # The caller would get it twice.
                    raise ai.ProviderConnectionError(f"The answer of {self.name} broke off.", "Try again.")
                said.clear()
            elif isinstance(event, TurnCompleted):
                end = event
        if end.error:
            raise self._failure(end.error, session.failure if isinstance(session, LiveSession) else None)
        if end.status != "completed" or (end.refused and not end.text):
            raise ai.AiError(f"The agent {self.name} ended without an answer.", "Ask for text alone.")
        usage = ai.Usage(input_tokens=end.usage.input_tokens, output_tokens=end.usage.output_tokens)
        return ai.Completion(message=ai.Message.assistant("".join(said)), finish_reason="stop", usage=usage)

    def _images(self, messages: Sequence[ai.Message]) -> list[Image]:
        files = [file for message in messages for file in message.files]
        if any(file.data is None for file in files):
            cause = f"The provider {self.name} does not fetch an attachment's URL."
            raise ai.UnsupportedCapabilityError(cause, "Give the file's bytes.")
        return [Image(media_type=file.media_type, data=file.data or b"") for file in files]

    def _failure(self, reason: Reason, error: Exception | None) -> ai.AiError:
        """The agent's words may quote the prompt, so they are only the detail."""
        status = None
        if reason.code in ("model", "authentication", "rate-limit"):
            if isinstance(error, ReportedError):
                status = error.status or status_in(error.detail)
            else:  # Another's adapter has only its words.
                status = status_in(reason.message)
        kind, happened = _FAILURES.get(reason.code, (ai.AiError, "failed"))
        if reason.code == "model":
            kind = ai.ProviderConnectionError
            if status:
                kind = ai.ProviderOverloadedError if status >= 500 else ai.InvalidRequestError
        return kind(f"The agent {self.name} {happened}.", detail=reason.message, status=status)


def _prompt(request: ai.Request) -> str:
    system = [{"role": "system", "content": request.instructions}] if request.instructions else []
    spoken = [{"role": message.role, "content": [*map(_text, message.parts)]} for message in request.messages]
    return flatten_messages([*system, *spoken], last=sys.maxsize, max_chars=sys.maxsize)


def _text(part: object) -> str:
    """A history may come from a provider that had tools."""
    match part:
        case ai.Text(text=text) | ai.ToolResult(content=text):
            return text
        case ai.ToolCall():
            return f"[called {part.name} with {json.dumps(part.arguments, ensure_ascii=False)}]"
        case ai.File():
            return "[image attached]"
    return ""

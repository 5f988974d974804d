"""Each request of a session on its way to the provider, and each answer on its way back."""

import re
from dataclasses import replace

from longrein import ai
from longrein.agents._adapters.builtin import catalogue, window
from longrein.agents._adapters.builtin.models import Model
from longrein.agents._adapters.builtin.transcript import Transcript
from longrein.agents._model.events import TextDelta
from longrein.agents._session.host import SessionHost

_TOO_LONG = r"(?i)context.{0,20}(?:length|window|size|limit)|(?:prompt|input) is too long|too many tokens"
_SMALLEST_BUDGET = 4000


class Steps:
    """A provider around the real one. A run tells of its messages and usage only if it succeeds.

    Text goes straight to the host, which can take it back, so an answer that breaks off is asked for again.
    """

    # Whether a model behind a gateway or a local server sees images is for that server to say.
    capabilities = ai.Capabilities(tools=True, media_types=("image/*",))

    def __init__(
        self,
        provider: ai.Provider,
        model: Model,
        host: SessionHost,
        transcript: Transcript,
        *,
        context_window: int,
    ) -> None:
        self.name, self.model = model.provider, model.name
        self._provider = provider
        self._model = model
        self._host = host
        self._transcript = transcript
        self._room = (context_window - catalogue.output_limit(model)) * window.CHARACTERS_PER_TOKEN

    async def complete(self, request: ai.Request, /) -> ai.Completion:
        completion = await self._within_the_window(replace(request, on_text=self._say))
        self._host.heard()
        self._host.spend(catalogue.priced(self._model, completion.usage))
        self._transcript.add(completion.message)
        return completion

    async def _within_the_window(self, request: ai.Request) -> ai.Completion:
        """The window is an estimate, which the provider's refusal corrects."""
        fixed = len(request.instructions or "") + len(str(request.tools))
        messages = window.fitted(request.messages, max(self._room - fixed, _SMALLEST_BUDGET))
        while True:
            try:
                return await self._provider.complete(replace(request, messages=messages))
            except ai.InvalidRequestError as error:
                if not (error.status == 413 or re.search(_TOO_LONG, error.detail or "")):
                    raise
                sent = sum(map(window.size, messages))
                budget = max(sent * 2 // 3, _SMALLEST_BUDGET)
                messages = window.fitted(request.messages, budget)
                if sum(map(window.size, messages)) >= sent:
                    raise
                self._room = fixed + budget

    def _say(self, text: str) -> None:
        """Empty text is a sign of life, as while the model reasons or writes a tool call."""
        self._host.heard()
        if text:
            self._host.emit(TextDelta(text=text))

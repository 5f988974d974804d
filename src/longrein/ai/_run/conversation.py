"""A run's use of the application's store."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from longrein.ai._model.contract import RunContext
from longrein.ai._model.errors import ConfigurationError, ConversationPersistenceError, InvalidRequestError
from longrein.ai._model.events import ConversationFailed, ConversationLoaded, ConversationPersisted, RunEvent
from longrein.ai._model.messages import Message
from longrein.ai._model.stores import ConversationStore
from longrein.ai._run.callbacks import call_theirs


class StoredConversation:
    """Does nothing for a run that names none."""

    def __init__(
        self, store: ConversationStore | None, context: RunContext, emit: Callable[[RunEvent], None]
    ) -> None:
        named = context.conversation
        if named is not None and not (isinstance(named, str) and named.strip()):
            raise InvalidRequestError("`conversation` is blank, or not text.", "Give an id, or leave it out.")
        if named is not None and store is None:
            remedy = "Give the assistant or its manager a `store`, such as ai.InMemoryStore()."
            raise ConfigurationError("A conversation was named, and there is no store.", remedy)
        self._id = named or ""
        self._store = store
        self._context = context
        self._emit = emit

    async def load(self) -> Sequence[Message]:
        if not self._id:
            return ()
        with self._using("load") as load:
            history = list(await call_theirs(load, self._id, self._context) or ())
        self._emit(
            ConversationLoaded(run_id=self._context.run_id, conversation=self._id, messages=len(history))
        )
        return history

    async def append(self, turn: Sequence[Message]) -> None:
        if self._id:
            with self._using("append") as append:
                await call_theirs(append, self._id, list(turn), self._context)
            self._emit(
                ConversationPersisted(run_id=self._context.run_id, conversation=self._id, messages=len(turn))
            )

    @contextlib.contextmanager
    def _using(self, operation: Literal["load", "append"]) -> Iterator[Callable[..., Any]]:
        try:
            yield getattr(self._store, operation)
        except Exception as error:
            self._emit(
                ConversationFailed(run_id=self._context.run_id, conversation=self._id, operation=operation)
            )
            failure = ConversationPersistenceError(
                f"The store's {operation} failed.",
                "Check the store.",
                detail=f"{type(error).__name__}: {error}",
            )
            failure.operation = operation
            raise failure from error

"""One run: load, then ask and run tools until there is an answer, then store."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from longrein.ai._manager import Manager, Target, choose, tell
from longrein.ai._model import errors
from longrein.ai._model.contract import Completion, Provider, Request, RunContext
from longrein.ai._model.errors import AiError
from longrein.ai._model.events import (
    ConversationEvent,
    RunCompleted,
    RunEvent,
    RunFailed,
    RunStarted,
    StepCompleted,
    ToolCompleted,
    ToolStarted,
)
from longrein.ai._model.messages import Message, Prompt, ToolCall, ToolResult, mended
from longrein.ai._model.options import RunOptions, RunSettings, settle
from longrein.ai._model.reply import Reply, Step, ToolExecution
from longrein.ai._model.stores import ConversationStore
from longrein.ai._run import checks
from longrein.ai._run.conversation import StoredConversation
from longrein.ai._run.retries import Relay, with_retries
from longrein.ai._run.tools import Toolbox, replayable


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What an assistant may compute for each run."""

    instructions: str | None
    messages: Sequence[Message]
    toolbox: Toolbox


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a run takes from its assistant."""

    name: str
    kind: type
    manager: Manager
    provider: str | Provider | None
    model: str | Provider | None
    output: Any
    store: ConversationStore | None
    options: Mapping[str, Any]
    brief: Callable[[RunContext], Awaitable[Brief]]


class ModelRun:
    _target: Target
    _settings: RunSettings
    _context: RunContext

    def __init__(self, setup: Setup, prompt: Prompt, options: RunOptions) -> None:
        self.id = os.urandom(12).hex()
        self._setup = setup
        self._prompt = prompt
        self._options = options
        self._watcher: Callable[[RunEvent], None] | None = None
        self._steps: list[Step] = []
        self._request_ids: list[str] = []
        self._raw: list[Any] = []

    async def execute(self, watcher: Callable[[RunEvent], None] | None) -> Reply[Any]:
        """Whatever happens, the last event is `run.completed` or `run.failed`."""
        self._watcher, started = watcher, time.monotonic()
        try:
            reply = await self._within_time()
        except BaseException as error:
            self._emit(failure_event(self.id, error))
            raise
        if not self._is_observed():
            return reply
        self._emit(
            RunCompleted(
                run_id=self.id,
                finish_reason=reply.finish_reason,
                usage=reply.usage,
                steps=len(reply.steps),
                seconds=time.monotonic() - started,
                text=reply.text if self._settings.include_content else None,
            )
        )
        return reply

    async def _within_time(self) -> Reply[Any]:
        setup, options = self._setup, self._options
        levels = (options.get("provider"), options.get("model")), (setup.provider, setup.model)
        target = self._target = choose(setup.manager, setup.kind, *levels)
        self._settings = settle(setup.manager, target, setup.options, options)
        context = self._context = RunContext(
            run_id=self.id,
            assistant=setup.name,
            provider=target.name,
            model=target.model,
            conversation=options.get("conversation"),
            data=options.get("context"),
        )
        limit = asyncio.timeout(self._settings.timeout)
        try:
            async with limit:
                return await self._converse(deadline=limit.when() or 0)
        except BaseException as error:
            context.cancelled.set()
            if isinstance(error, AiError):
                error.provider = error.provider or target.name
            elif isinstance(error, TimeoutError) and limit.expired():
                late = errors.RunTimeoutError(
                    f"The run took over {self._settings.timeout:g} s.", "Raise `timeout`."
                )
                late.provider = target.name
                raise late from None
            raise

    async def _converse(self, deadline: float) -> Reply[Any]:
        setup, settings = self._setup, self._settings
        turn = [Message.user(self._prompt)]
        if self._is_observed():
            self._announce(turn[0])
        conversation = StoredConversation(setup.store, self._context, self._emit)
        output = checks.output_for(setup.output)
        brief = await setup.brief(self._context)
        earlier = [*brief.messages, *await conversation.load(), *(self._options.get("messages") or ())]
        checks.check_messages(earlier)
        history = [*map(_replayable, mended(earlier))]
        streams = self._watcher is not None and self._target.provider.capabilities.streaming
        while not self._steps or self._steps[-1].executions:
            relay = Relay(self.id, self._watcher)
            request = Request(
                context=replace(self._context, step=len(self._steps) + 1),
                instructions=brief.instructions,
                messages=[*history, *turn],
                tools=brief.toolbox.definitions,
                output_schema=output.schema if output else None,
                max_output_tokens=settings.max_output_tokens,
                temperature=settings.temperature,
                options=settings.provider_options,
                include_raw=settings.include_raw,
                on_text=relay.say if streams else None,
            )
            if not self._steps:
                checks.check_capabilities(request, self._target)
            turn += await self._step(request, relay, brief.toolbox, deadline)
        reply = self._reply(turn, checks.data_of(self._steps[-1], output) if output else None)
        await conversation.append(turn)
        return reply

    async def _step(self, request: Request, relay: Relay, toolbox: Toolbox, deadline: float) -> list[Message]:
        completion = await with_retries(
            self._target.provider,
            request,
            relay=relay,
            most=self._settings.max_retries,
            deadline=deadline,
            emit=self._emit,
            request_ids=self._request_ids,
        )
        self._raw += [completion.raw] if self._settings.include_raw else []
        calls = checks.calls_to_run(completion, request, self._settings.max_steps)
        executions = [await self._execute(toolbox, asked, request.context) for asked in calls]
        self._record(completion, executions)
        message = completion.message
        if not message.tool_calls:
            return [message]
        if not calls:  # One that was refused half-way stays out of the history too.
            return [
                replace(message, parts=[part for part in message.parts if not isinstance(part, ToolCall)])
            ]
        results = [
            ToolResult(call_id=done.call.id, name=done.call.name, content=done.output, is_error=done.is_error)
            for done in executions
        ]
        return [_replayable(message), Message("tool", results)]

    async def _execute(self, toolbox: Toolbox, asked: ToolCall, context: RunContext) -> ToolExecution:
        shown = self._settings.include_content
        # A name that the model made up is its output, and may hold the arguments.
        name = asked.name if shown or asked.name in toolbox else "(unknown)"
        about = {"run_id": self.id, "id": asked.id, "name": name}
        arguments = replayable(asked).arguments if shown else None
        self._emit(ToolStarted(**about, input=None if isinstance(arguments, str) else arguments))
        done = await toolbox.execute(asked, context)
        self._emit(
            ToolCompleted(
                **about, ok=not done.is_error, seconds=done.seconds, output=done.output if shown else None
            )
        )
        if done.is_error and self._settings.tool_error_mode == "raise":
            remedy = 'With tool_error_mode="report", the model would be told and could go on.'
            raise errors.ToolExecutionError(f"The tool {name} failed.", remedy) from done.exception
        return done

    def _record(self, completion: Completion, executions: Sequence[ToolExecution]) -> None:
        step = Step(
            id=completion.id,
            index=len(self._steps) + 1,
            text=completion.message.text,
            finish_reason="tool_calls" if executions else completion.finish_reason,
            usage=completion.usage,
            tool_calls=tuple(done.call for done in executions),
            executions=tuple(executions),
        )
        self._steps.append(step)
        if not self._is_observed():
            return
        self._emit(
            StepCompleted(
                run_id=self.id, index=step.index, finish_reason=step.finish_reason, usage=step.usage
            )
        )

    def _reply(self, turn: Sequence[Message], data: Any) -> Reply[Any]:
        steps = self._steps
        return Reply(
            id=self.id,
            text=steps[-1].text,
            data=data,
            provider=self._target.name,
            model=self._target.model,
            finish_reason=steps[-1].finish_reason,
            usage=sum((step.usage for step in steps[1:]), steps[0].usage),
            steps=tuple(steps),
            tool_calls=tuple(asked for step in steps for asked in step.tool_calls),
            request_ids=tuple(self._request_ids),
            messages=tuple(turn),
            raw=tuple(self._raw) if self._settings.include_raw else None,
        )

    def _announce(self, prompt: Message) -> None:
        files = (
            {
                "media_type": file.media_type,
                "filename": file.filename,
                "source": "url" if file.url else "data",
            }
            for file in prompt.files
        )
        self._emit(
            RunStarted(
                run_id=self.id,
                assistant=self._setup.name,
                provider=self._target.name,
                model=self._target.model,
                attachments=tuple(files),
                prompt=prompt.text if self._settings.include_content else None,
            )
        )

    def _is_observed(self) -> bool:
        return bool(self._watcher or self._setup.manager.listeners)

    def _emit(self, event: RunEvent) -> None:
        if self._watcher and not isinstance(event, ConversationEvent):
            self._watcher(event)
        tell(self._setup.manager.listeners, event)


def aborted() -> AiError:
    return errors.AbortedRequestError("The run was aborted.")


def failure_event(run_id: str, error: BaseException) -> RunFailed:
    """Only in our own words: a provider's may quote the prompt or an attachment's URL."""
    if not isinstance(error, AiError):
        if isinstance(error, Exception):
            name = type(error).__name__
            message = f"The application raised {name}."
            return RunFailed(run_id=run_id, name=name, code="application", message=message, retryable=False)
        error = aborted()
    message = f"{error.cause} {error.remedy}".strip()
    return RunFailed(
        run_id=run_id, name=type(error).__name__, code=error.code, message=message, retryable=error.retryable
    )


def _replayable(message: Message) -> Message:
    if not message.tool_calls:
        return message
    return replace(message, parts=[replayable(p) if isinstance(p, ToolCall) else p for p in message.parts])

"""From a message to a task."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from longrein._channels.chat import questions, warm_up
from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.mail import voice
from longrein._channels.chat.messenger import Incoming, Upload
from longrein._channels.chat.render.rich import italic
from longrein._channels.keys import job_id
from longrein._core.errors import UsageError
from longrein._core.serialization import from_json, to_json
from longrein._core.text import counted, from_longrein, shorten
from longrein._tasks.model.attachments import attachments_of
from longrein._tasks.model.origin import Origin

_QUOTE_LIMIT = 4000


async def take(call: ChatCall) -> str | None:
    """Whatever is neither a press nor a known command answers what the agent is asking, or is a task."""
    incoming = call.incoming
    if incoming.kind == "edit":
        return "An edit does not reach the agent. Send it as a new message."
    if incoming.kind == "unsupported":
        return f"I cannot handle {incoming.text}. Send text, a photo, a text file or a voice note."
    if incoming.command:
        close = get_close_matches(incoming.command, call.bot.commands, 1)
        suggestion = f" Did you mean /{close[0]}?" if close else ""
        return f"Unknown command /{incoming.command}.{suggestion} /help lists them."
    if not await is_queued(call, incoming) and not await questions.answered_by(call):
        await submit(call, incoming)
    return None


async def run_in(call: ChatCall, details: Mapping[str, Any]) -> None:
    """The button that gives a project to a message that had none."""
    if details["project"] not in call.bot.settings.projects:
        raise UsageError("That project is gone.", "See /projects.")
    call.conversation.choose_project(details["project"])
    message = from_json(Incoming, details["message"])
    if not await is_queued(call, message):
        await submit(call, message)


async def is_queued(call: ChatCall, message: Incoming) -> bool:
    """It is, if the daemon died between queuing it and noting so."""
    return await call.bot.tasks.standing(job_id(message.key)) is not None


async def submit(call: ChatCall, message: Incoming, *, may_steer: bool = True) -> None:
    bot, conversation = call.bot, call.conversation
    if conversation.project is None:
        held = to_json(message)
        offers = [Offer(name, "run-in", {"project": name, "message": held}) for name in bot.settings.projects]
        call.reply("Which project is this for? Choose below, or with /project and send it again.", offers)
        return
    if len(waiting := await bot.tasks.open_in(conversation.key)) >= bot.settings.limits.max_queued:
        cause = f"The queue is full ({counted(len(waiting), 'message')}), so this one was not taken."
        raise UsageError(cause, "Send it again later, or empty the queue with /cancel all.")
    spoken = [await _transcribe(call, upload) for upload in message.uploads if upload.is_speech]
    files = [(one.name, await call.messenger.download(one)) for one in message.uploads if not one.is_speech]
    prompt = "\n\n".join(filter(str.strip, (message.text, *spoken))) or "See what is attached."
    if message.quoted:
        prompt = from_longrein(f"The user replies to this:\n{shorten(message.quoted, _QUOTE_LIMIT)}") + prompt
    job = conversation.job(message.key, prompt, attachments_of(files))
    await warm_up.finish(call)
    origin = Origin(
        channel=call.place.channel,
        conversation=conversation.key,
        message=message.message_id,
        sender=message.sender,
    )
    await bot.tasks.submit(replace(job, origin=origin, may_steer=may_steer and conversation.project.steer))


async def _transcribe(call: ChatCall, upload: Upload) -> str:
    settings = voice.require(call.bot.settings.voice)
    async with call.bot.typing(call.place):
        text = await voice.transcribe(await call.messenger.download(upload), settings)
    call.reply(italic(f"Heard: {text}"))
    return text

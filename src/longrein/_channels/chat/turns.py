"""From a message to a task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from longrein._channels.channel import Incoming, Upload
from longrein._channels.chat import questions, warm_up
from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.conversation import job_id
from longrein._channels.chat.mail import voice
from longrein._channels.rich import italic
from longrein._core.errors import UsageError
from longrein._core.serialization import from_json, to_json
from longrein._core.text import counted, from_longrein, shorten
from longrein._tasks.model.attachments import attachments_of
from longrein._tasks.model.origin import Origin

_QUOTE_LIMIT = 4000


async def take(call: ChatCall) -> None:
    """A message answers what the agent is asking, or else it is a task."""
    if not await _is_queued(call, call.incoming) and not await questions.answered_by(call):
        await _submit(call, call.incoming)


async def run_in(call: ChatCall, details: Mapping[str, Any]) -> None:
    """The button that gives a project to a message that had none."""
    if details["project"] not in call.bot.settings.projects:
        raise UsageError("That project is gone.", "See /projects.")
    call.conversation.choose_project(details["project"])
    message = from_json(Incoming, details["message"])
    if not await _is_queued(call, message):
        await _submit(call, message)


async def _is_queued(call: ChatCall, message: Incoming) -> bool:
    """It is, if the daemon died between queuing it and noting so."""
    return await call.bot.desk.jobs.standing(job_id(message.key)) is not None


async def _submit(call: ChatCall, message: Incoming) -> None:
    bot, conversation = call.bot, call.conversation
    if conversation.project is None:
        held = to_json(message)
        offers = [Offer(name, "run-in", {"project": name, "message": held}) for name in bot.settings.projects]
        call.reply("Which project is this for? Choose below, or with /project and send it again.", offers)
        return
    if len(waiting := await bot.desk.jobs.open_in(conversation.key)) >= bot.settings.limits.max_queued:
        cause = f"The queue is full ({counted(len(waiting), 'message')}), so this one was not taken."
        raise UsageError(cause, "Send it again later, or empty the queue with /cancel all.")
    spoken = [await _transcribe(call, upload) for upload in message.uploads if upload.is_speech]
    files = [(file.name, await bot.channel.download(file)) for file in message.uploads if not file.is_speech]
    prompt = "\n\n".join(filter(str.strip, (message.text, *spoken))) or "See what is attached."
    if message.quoted:
        prompt = from_longrein(f"The user replies to this:\n{shorten(message.quoted, _QUOTE_LIMIT)}") + prompt
    job = conversation.job(message.key, prompt, attachments_of(files))
    await warm_up.finish(call)
    origin = Origin(
        channel="telegram",
        conversation=conversation.key,
        message=str(message.message_id),
        sender=str(message.sender),
    )
    await bot.desk.jobs.add(replace(job, origin=origin))


async def _transcribe(call: ChatCall, upload: Upload) -> str:
    settings = voice.require(call.bot.settings.voice)
    async with call.bot.typing(call.place):
        text = await voice.transcribe(await call.bot.channel.download(upload), settings)
    call.reply(italic(f"Heard: {text}"))
    return text

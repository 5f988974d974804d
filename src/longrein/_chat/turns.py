"""From a message to a job."""

import asyncio
from collections.abc import Mapping
from typing import Any

from longrein._chat import warming
from longrein._chat.buttons import Offer
from longrein._chat.channel import Incoming, TryLaterError, Upload
from longrein._chat.context import Call
from longrein._chat.conversation import job_id
from longrein._chat.rich import Piece, italic
from longrein._core.errors import LongreinError, UsageError
from longrein._core.serialize import from_json, to_json
from longrein._core.text import counted, from_longrein, shorten
from longrein._tasks.attachments import attachments_of

_DOWNLOAD_WAITS = (0.3, 1, 2, 5, 10, 20)
_QUOTE_LIMIT = 4000
_PROJECTS_OFFERED = 30


async def submit(call: Call, message: Incoming) -> Piece | None:
    bot, conversation = call.bot, call.conversation
    if await bot.desk.jobs.standing(job_id(message.key)):
        return None
    if conversation.project is None:
        held = to_json(message)
        offers = [Offer(name, "run-in", {"project": name, "message": held}) for name in bot.settings.projects]
        call.reply(
            "Which project is this for? Choose below, or with /project and send it again.",
            offers[:_PROJECTS_OFFERED],
        )
        return None
    if len(waiting := await bot.desk.jobs.open_in(conversation.key)) >= bot.settings.limits.max_queued:
        cause = f"The queue is full ({counted(len(waiting), 'message')}), so this one was not taken."
        raise UsageError(cause, "Send it again later, or empty the queue with /cancel all.")
    spoken = [await _transcribe(call, upload) for upload in message.uploads if upload.is_speech]
    files = [
        (upload.name, await _download(call, upload)) for upload in message.uploads if not upload.is_speech
    ]
    prompt = "\n\n".join(filter(str.strip, (message.text, *spoken))) or "See what is attached."
    if message.quoted:
        prompt = from_longrein(f"The user replies to this:\n{shorten(message.quoted, _QUOTE_LIMIT)}") + prompt
    job = conversation.job(message.key, prompt, attachments_of(files))
    await warming.finish(call)
    await bot.desk.jobs.add(job, {"place": to_json(call.place), "message": message.message_id})
    return None


async def run_in(call: Call, details: Mapping[str, Any]) -> Piece | None:
    if details["project"] not in call.bot.settings.projects:
        raise UsageError("That project is gone.", "See /projects.")
    call.conversation.choose_project(details["project"])
    return await submit(call, from_json(Incoming, details["message"]))


async def _download(call: Call, upload: Upload) -> bytes:
    for wait in _DOWNLOAD_WAITS:
        try:
            return await call.bot.channel.download(upload)
        except TryLaterError:
            await asyncio.sleep(wait)
    raise LongreinError(
        f"{upload.name} could not be downloaded, so nothing went to the agent.", "Send it again."
    )


async def _transcribe(call: Call, upload: Upload) -> str:
    from longrein._chat import voice

    voice.require(call.bot.settings.voice)
    async with call.bot.typing(call.place):
        text = await voice.transcribe(await _download(call, upload), call.bot.settings.voice)
    call.reply(italic(f"Heard: {text}"))
    return text

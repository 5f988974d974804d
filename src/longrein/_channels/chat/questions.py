"""Approvals and the agent's questions, as buttons or a typed reply."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.context import Bot, ChatCall
from longrein._channels.chat.messenger import Place
from longrein._channels.chat.render.rich import Rich, bold, italic, lines, paragraphs, pre
from longrein._core.text import one_line, shorten, spelled_out
from longrein._tasks.model.asks import Answer, Ask, Asked

_YES = ("allow", "approve", "yes", "y", "ok", "okay", "👍")
_NO = ("deny", "refuse", "reject", "no", "n", "👎")
_OUTCOMES = {
    "allowed": "Allowed.",
    "refused": "Refused.",
    "answered": "Answered:",
    "timeout": "No answer came in time, so it was refused.",
    "withdrawn": "No longer asked.",
}
_TOO_LATE = "That is no longer asked. Its message shows how it ended."


def show(bot: Bot, place: Place, asked: Asked) -> None:
    """Put it to the chat; once it has an answer, show that in place of the buttons."""
    key, ask = _key(asked), asked.ask
    if asked.answer is None:
        if ask.kind == "approval":
            answers = {"Allow": Answer("allowed"), "Deny": Answer("refused")}
        else:
            answers = {choice: Answer("answered", choice) for choice in ask.choices}
        offers = [
            Offer(label, "answer", {"ask": asked.id, "outcome": answer.outcome, "text": answer.text})
            for label, answer in answers.items()
        ]
        hint = (
            "Tap, or type allow or deny. A reason may follow deny."
            if ask.kind == "approval"
            else "Your next message is the answer."
        )
        bot.outbox.say(place, paragraphs(_text(ask), italic(hint)), key=key, offers=offers)
    elif bot.outbox.has(key) and not bot.outbox.has(f"{key} closed"):
        outcome = f"{_OUTCOMES[asked.answer.outcome]} {one_line(asked.answer.text or '', 100)}".strip()
        bot.outbox.rewrite(place, key, paragraphs(_text(ask), italic(outcome)), key=f"{key} closed")


async def pressed(call: ChatCall, details: Mapping[str, Any]) -> None:
    await _give(call, details["ask"], Answer(details["outcome"], details["text"]))


async def answered_by(call: ChatCall) -> bool:
    """Whether this message was an answer. Handled again, it answers only what it was first aimed at."""
    inbox, message = call.bot.inbox, call.incoming
    if message.uploads or message.forwarded:
        return False
    asks = await call.bot.tasks.asks()
    if (targets := inbox.targets(message)) is not None:
        asked = next((asked for asked in asks if asked.id in targets), None)
    else:
        asked = await _shown_and_open(call, asks)
    if asked and (answer := _typed(asked.ask, call.text)):
        inbox.aim(message, [asked.id])
        await _give(call, asked.id, answer)
        return True
    if targets is not None:
        call.reply(_TOO_LATE)
    return targets is not None


async def _shown_and_open(call: ChatCall, asks: Sequence[Asked]) -> Asked | None:
    """What the user could see when writing this message. A task asks one thing at a time."""
    bot, message = call.bot, call.incoming
    waiting = [asked for asked in asks if asked.answer is None]
    ours = {job.id for job in await bot.tasks.open_in(call.conversation.key)} if waiting else ()
    for asked in waiting:
        shown = bot.outbox.message_id(_key(asked)) if asked.job in ours else None
        is_meant = message.replies_to in (None, shown)
        if shown and is_meant and call.messenger.precedes(shown, message.message_id):
            return asked
    return None


async def _give(call: ChatCall, ask_id: str, answer: Answer) -> None:
    if not await call.bot.tasks.answer(ask_id, answer):
        call.reply(_TOO_LATE)


def _typed(ask: Ask, text: str) -> Answer | None:
    if ask.kind == "question":
        return Answer("answered", {str(n): choice for n, choice in enumerate(ask.choices, 1)}.get(text, text))
    word = text.lower().rstrip(".! ")
    if refused := re.fullmatch(
        r"(?is)(?:deny|refuse|reject)\b[\s,.:;!-]+(\w.*)|no\s*[,.:;!-]\s*(\w.*)", text
    ):
        return Answer("refused", refused[1] or refused[2])
    return Answer("allowed") if word in _YES else Answer("refused") if word in _NO else None


def _text(ask: Ask) -> Rich:
    if ask.kind == "question":
        return lines(bold(f"❓ {ask.text}"), *(f"{n}. {choice}" for n, choice in enumerate(ask.choices, 1)))
    # In full, with nothing hidden: this is what the answer is about.
    wanted, detail = (
        "\n".join(map(spelled_out, text.split("\n"))) for text in (ask.text, shorten(ask.detail, 3000))
    )
    return lines(bold("🔐 The agent wants to"), pre(wanted), detail and pre(detail))


def _key(asked: Asked) -> str:
    return f"ask {asked.id}"

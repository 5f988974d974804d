"""Approvals and the agent's questions, as buttons or a typed reply."""

from collections.abc import Mapping
from typing import Any

from longrein._chat.buttons import Offer
from longrein._chat.channel import Place
from longrein._chat.context import Bot, Call
from longrein._chat.rich import Rich, bold, italic, lines, paragraphs, pre
from longrein._core.text import one_line, shorten, spelled_out
from longrein._service.asks import Answer, Ask, Asked

_YES = ("allow", "approve", "yes", "y", "ok", "okay", "👍")
_NO = ("deny", "refuse", "reject", "no", "n", "👎")
_OUTCOMES = {
    "allowed": "Allowed.",
    "refused": "Refused.",
    "answered": "Answered:",
    "timeout": "No answer came in time, so it was refused.",
    "withdrawn": "No longer asked.",
}
_TOO_LATE = "That is no longer asked, so your answer changed nothing."
_CHOICES_OFFERED = 20


def show(bot: Bot, place: Place, asked: Asked) -> None:
    """Put it to the chat; once it has an answer, show that in place of the buttons."""
    key, ask = _key(asked), asked.ask
    if asked.answer is None:
        if ask.kind == "approval":
            answers = {"Allow": Answer("allowed"), "Deny": Answer("refused")}
        else:
            answers = {choice: Answer("answered", choice) for choice in ask.choices[:_CHOICES_OFFERED]}
        offers = [
            Offer(label, "answer", {"ask": asked.id, "outcome": answer.outcome, "text": answer.text})
            for label, answer in answers.items()
        ]
        hint = "Tap, or type allow or deny." if ask.kind == "approval" else "Your next message is the answer."
        bot.outbox.say(place, paragraphs(_text(ask), italic(hint)), key=key, offers=offers)
    elif bot.outbox.has(key) and not bot.outbox.has(f"{key} closed"):
        outcome = f"{_OUTCOMES[asked.answer.outcome]} {one_line(asked.answer.text or '', 100)}".strip()
        bot.outbox.rewrite(place, key, paragraphs(_text(ask), italic(outcome)), key=f"{key} closed")


async def pressed(call: Call, details: Mapping[str, Any]) -> str | None:
    taken = await call.bot.desk.asks.answer(details["ask"], Answer(details["outcome"], details["text"]))
    return None if taken else _TOO_LATE


async def answered_by(call: Call) -> bool:
    """Whether this message was the answer. One written before the question was shown never is."""
    bot, message = call.bot, call.incoming
    if message.uploads or message.forwarded:
        return False
    waiting = [asked for asked in await bot.desk.asks.all() if asked.answer is None]
    ours = {job.id for job in await bot.desk.jobs.open_in(call.conversation.key)} if waiting else ()
    for asked in (asked for asked in waiting if asked.job in ours):
        shown = bot.outbox.message_id(_key(asked))
        meant = shown and shown < message.message_id and message.replies_to in (None, shown)
        if meant and (answer := _typed(asked.ask, call.text)):
            if not await bot.desk.asks.answer(asked.id, answer):
                call.reply(_TOO_LATE)
            return True
    return False


def _typed(ask: Ask, text: str) -> Answer | None:
    if ask.kind == "question":
        return Answer("answered", {str(n): choice for n, choice in enumerate(ask.choices, 1)}.get(text, text))
    word = text.lower().rstrip(".! ")
    return Answer("allowed") if word in _YES else Answer("refused") if word in _NO else None


def _text(ask: Ask) -> Rich:
    if ask.kind == "question":
        return lines(bold(f"❓ {ask.text}"), *(f"{n}. {choice}" for n, choice in enumerate(ask.choices, 1)))
    # In full, with nothing hidden: this is what the answer is about.
    wanted = "\n".join(map(spelled_out, ask.text.split("\n")))
    return lines(bold("🔐 The agent wants to"), pre(wanted), spelled_out(shorten(ask.detail, 3000)))


def _key(asked: Asked) -> str:
    return f"ask {asked.id}"

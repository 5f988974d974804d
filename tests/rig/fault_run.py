"""Many messages through a daemon that keeps being killed, and a Bot API that keeps failing."""

import json
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psutil

from rig import repos
from rig.faces import processes_in

SMALL_AGENT = f"""\
[agents.small]
command = {json.dumps(sys.executable)}
args = ["-S", {json.dumps(str(Path(__file__).with_name("acp_agent.py")))}]
"""
_FAULTS = (429, 502, "drop", "drop_after")
_RATE = 0.03  # Of each.


@dataclass(frozen=True, kw_only=True)
class Outcome:
    lost: list
    """Messages with no answer that is theirs."""
    given_up: list
    """Those whose task was killed so often that the bot stopped trying, and said so."""
    out_of_order: list
    """Chats."""
    orphans: list
    """Processes that outlived their daemon's successor's start, or the last daemon."""
    duplicates: int
    unexplained_duplicates: int
    """Of an answer that Telegram had confirmed to a daemon that lived on."""
    interrupted: int
    faults: int
    stuck_statuses: int


def fault_run(daemon, folder, *, seed, messages, conversations, kills):
    """The seed fixes the messages, faults and pauses. Where a kill lands also depends on the machine."""
    chance, telegram = random.Random(seed), daemon.telegram
    chats = _configure(daemon, folder / "projects", conversations)
    for fault in _FAULTS:
        for method in ("*", "getUpdates"):
            dice = random.Random(chance.random())
            telegram.fail(method, fault, times=10**9, when=lambda _, dice=dice: dice.random() < _RATE)
    for chat in chats:
        telegram.send_text(chat, f"/project p{chat}")
    sent, deaths, orphans = {}, [], []

    def write(count):
        for _ in range(count):
            chat, word = chance.choice(chats), f"m{len(sent)}"
            message = telegram.send_text(chat, f"{word} {chance.choice((0, 0, 0, 0.1, 0.6))} slowly")
            sent[message["message_id"]] = (chat, word)

    daemon.start()
    for lives_left in range(kills + 1, 1, -1):
        share = (messages - len(sent)) // lives_left
        write(share - share // 3)
        enough = len({to for to, _ in _answers(telegram)}) + chance.randint(1, max(share * 2 // 3, 1))
        daemon.wait_for(lambda enough=enough: len({to for to, _ in _answers(telegram)}) >= enough)
        time.sleep(chance.uniform(0, 0.1))
        children = psutil.Process(daemon.process.pid).children(recursive=True)
        daemon.kill()
        deaths.append(time.time())
        write(share // 3)
        daemon.start()
        orphans += filter(_lives, children)
    write(messages - len(sent))
    _wait_while_it_moves(telegram, lambda: len({to for to, _ in _answers(telegram)}) == messages)
    assert daemon.stop() == 0, daemon.log
    return _judge(telegram, sent, deaths, orphans + processes_in(folder / "projects"))


def _configure(daemon, folder, conversations):
    """Each has a project of its own, and every other one may write there."""
    chats = list(range(101, 101 + conversations))
    text = f'[telegram]\nbot_token = "{daemon.telegram.token}"\nallowed_users = {chats}\n{SMALL_AGENT}'
    for chat in chats:
        path, access = (
            repos.create(folder / str(chat), repos.CALCULATOR),
            ("readonly", "read-write")[chat % 2],
        )
        text += f'[projects.p{chat}]\npath = "{path}"\nagent = "small"\naccess = "{access}"\n'
    daemon.config.write_text(text)
    return chats


def _answers(telegram):
    """Each that reached its chat: the id of the message that it replies to, and the call."""
    return [
        (call["params"]["reply_parameters"]["message_id"], call)
        for call in list(telegram.calls)
        if call.get("status") in (200, "drop_after") and "reply_parameters" in call["params"]
    ]


def _wait_while_it_moves(telegram, done):
    count, since = 0, time.monotonic()
    while not done() and time.monotonic() - since < 45:
        time.sleep(0.1)
        if count != (count := len(_answers(telegram))):
            since = time.monotonic()


def _lives(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _judge(telegram, sent, deaths, orphans):
    answers = _answers(telegram)
    right = {to for to, call in answers if call["params"]["text"].startswith(f"Done with {sent[to][1]}.")}
    given_up = {to for to, call in answers if "It was cut off 12 times" in call["params"]["text"]} - right
    in_chats = {chat: [to for to, _ in answers if sent[to][0] == chat] for chat, _ in sent.values()}
    last_of = dict(answers)
    repeated = [call for to, call in answers if call is not last_of[to]]
    # A chat has one message in flight, so only the last one before a death can have gone unrecorded.
    in_flight = [
        call
        for death in deaths
        for call in {
            sent[to][0]: call for to, call in answers if death - 2 < call["time"] < death + 0.2
        }.values()
    ]
    statuses = Counter(call.get("status") for call in telegram.calls)
    return Outcome(
        lost=[word for to, (_, word) in sent.items() if to not in right | given_up],
        given_up=[sent[to][1] for to in sorted(given_up)],
        out_of_order=[chat for chat, order in in_chats.items() if order != sorted(order)],
        orphans=orphans,
        duplicates=len(repeated),
        unexplained_duplicates=sum(call["status"] == 200 and call not in in_flight for call in repeated),
        interrupted=sum("was interrupted" in call["params"]["text"] for call in last_of.values()),
        faults=sum(statuses[fault] for fault in _FAULTS),
        stuck_statuses=sum(reply.get("text", "").startswith("⏳") for reply in telegram.replies),
    )

"""Photos, documents and voice notes, and what cannot be handled."""

import base64
import os
import shutil
import struct
import subprocess
import zlib
from importlib.util import find_spec

import pytest

from rig.daemon import ECHO, USER

WHISPER_MODEL = os.environ.get("LONGREIN_TEST_WHISPER_MODEL")
ESPEAK = shutil.which("espeak-ng")


def png(shade):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, pixel = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0), zlib.compress(bytes([0, shade]))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixel) + chunk(b"IEND", b"")


def test_files_go_with_one_turn_and_the_rest_gets_a_reply(
    daemon, telegram, install_agent, model, repo, tmp_path
):
    daemon.configure(repo, agent=install_agent("claude"), memory=False).start()

    for shade in (1, 2, 3):
        telegram.send_photo(USER, png(shade), media_group_id="a", caption="Compare" if shade == 2 else None)
    daemon.hear("ok")
    (request,) = model.requests
    places = [request.text.index(base64.b64encode(png(shade)).decode()) for shade in (1, 2, 3)]
    assert places == sorted(places)
    assert "Compare" in request.text

    model.script()
    names = [
        "../../escaped.txt",
        f"{tmp_path}/escaped.txt",
        "..\\escaped.txt",
        "a\n\0\u202e" + "b" * 50,
        "..",
    ]
    for number, name in enumerate(names):
        telegram.send_document(USER, name, f"Café {number}".encode("utf-16"), media_group_id="b")
    daemon.hear("ok")
    (request,) = model.requests
    assert [number for number in range(5) if f"Café {number}" not in request.text] == []
    assert list(tmp_path.parent.rglob("escaped.txt")) == []

    telegram.send_document(USER, "big.log", b"x" * (2 << 20), caption="Look")
    daemon.hear("big.log is long")

    model.script()
    for name, data, words in (
        ("app\n.exe", b"MZ\0\0\1", "app .exe: it is neither text nor an image"),
        ("huge.log", b"x" * (21 << 20), "at most 20 MB"),
    ):
        telegram.send_document(USER, name, data, caption="Look")
        daemon.hear(words)
    telegram.send_voice(USER, b"OggS")
    daemon.hear("Voice notes are not set up")

    plain = telegram.send_text(USER, "/tasks")
    telegram.push("edited_message", {**plain, "text": "Changed"})
    daemon.hear("An edit does not reach the agent")
    del plain["text"], plain["entities"]
    telegram.push("message", {**plain, "new_chat_title": "Needs no reply"})
    telegram.push("message", {**plain, "sticker": {"file_id": "s"}})
    daemon.hear("I cannot handle a sticker")
    telegram.files["film"] = b"\0\0\0\x18ftypmp42"
    telegram.push(
        "message", {**plain, "video": {"file_id": "film"}, "media_group_id": "c", "caption": "Why?"}
    )
    telegram.send_photo(USER, png(4), media_group_id="c")
    daemon.hear("Cannot attach the video")
    assert (len(daemon.texts()), model.requests) == (10, [])

    telegram.fail("getFile", "drop")
    telegram.send_photo(USER, png(5))
    daemon.hear("ok")
    assert base64.b64encode(png(5)).decode() in model.requests[-1].text


@pytest.mark.skipif(
    not (WHISPER_MODEL and ESPEAK and find_spec("faster_whisper")),
    reason="needs the voice extra, espeak-ng, and a model's folder in LONGREIN_TEST_WHISPER_MODEL",
)
def test_a_voice_note_is_a_task(daemon, telegram, repo):
    more = f'[voice]\nmodel = "{WHISPER_MODEL}"\nlanguage = "en"\n{ECHO}'
    daemon.configure(repo, agent="Echo", memory=False, more=more).start()
    speaking = [ESPEAK, "--stdout", "-s", "130", "-v", "en-us", "Please tell me what this project does."]

    telegram.send_voice(USER, subprocess.run(speaking, capture_output=True, check=True).stdout)
    heard = daemon.hear("Heard: ")["text"].removeprefix("Heard: ")
    assert "project" in heard.lower()
    daemon.hear(heard)
    telegram.send_voice(USER, b"This is no sound.")
    daemon.hear("could not be transcribed")

"""Text that came as bytes, on a seeded corpus."""

import random
import sys
from pathlib import Path

import pytest

from longrein._core.text import decode, decode_json

WORDS = ("the", "build", "fails", "when", "x = 1", "def add(a, b):", "\n", "\r\n", "\t", '"name"', "# Notes")
WESTERN = ("café", "naïve", "Größe", "ação", "señor", "€5", "“quoted”", "½", "Ærø", "à", "©", "…")
OTHER = ("日本語のテキスト", "中文", "한국어", "Привет", "🙂", "👩‍👩‍👧", "→ ✓", "e\u0301", "\ufffd", "├──")
WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def texts(rare, sizes=(0, 1, 3, 10, 300)):
    """Of so many plain words each, with a few of the rare ones among them."""
    chance = random.Random(0)
    for size in sizes * 8:
        words = chance.choices(WORDS, k=size) + chance.choices(rare, k=chance.randint(1, 3))
        yield " ".join(chance.sample(words, len(words)))


def test_valid_utf8_is_never_misread():
    chance = random.Random(0)
    ranges = (range(1, 0x80), range(0x80, 0x800), range(0x800, 0xD800), range(0x10000, 0x20000))
    noise = [
        "".join(chr(chance.choice(chance.choice(ranges))) for _ in range(size % 12)) for size in range(300)
    ]
    disguised = [
        f"{start} é"
        for start in ("# coding: cp1252\n", '<meta charset="utf-16">', "GIF89a", "%PDF-1.4", "+/v8", "\x1b$B")
    ]
    for text in (*texts(WESTERN + OTHER), *noise, *disguised, "a", "\x1b[1mé\x1b[0m"):
        assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_a_mark_settles_it_and_is_left_out(encoding):
    for text in ("", "a", *texts(WESTERN + OTHER)):
        data = f"\ufeff{text}".encode(encoding)
        assert decode(data) == decode_json(data) == text


@pytest.mark.parametrize("encoding", WIDE)
def test_a_marked_file_that_was_cut_loses_only_its_last_character(encoding):
    assert decode("\ufeffhéllo wörld".encode(encoding)[:-1]) == "héllo wörl\ufffd"


@pytest.mark.parametrize("encoding", WIDE)
def test_a_wide_encoding_that_starts_in_ascii_needs_no_mark(encoding):
    for text in ("a", "x = 1", *(f"# {text}" for text in texts(WESTERN + OTHER))):
        assert decode(text.encode(encoding)) == text


def test_what_is_not_unicode_is_windows_1252():
    for text in (*texts(WESTERN), "é", "café", "\x1b[1mcafé\x1b[0m", 'name = "Café"\n\x1a'):
        assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_large_file_counts(encoding):
    text = "The build fails.\n" * 60_000 + "café"
    assert decode(text.encode(encoding)) == text


def test_an_empty_text_is_no_cause_for_a_warning(caplog):
    assert (decode(b""), decode(b"\xef\xbb\xbf"), caplog.records) == ("", "", [])


def test_binary_data_keeps_the_nuls_that_give_it_away():
    chance = random.Random(0)
    noise = [chance.randbytes(size) + b"\0\0" + chance.randbytes(6) for size in (8, 64, 2000) * 20]
    for data in (*noise, b"\0", b"\x89PNG\0\0\1", b"a.py\0b.py\0", Path(sys.executable).read_bytes()[:4096]):
        assert "\0" in decode(data)
    for text in (f"## {text}" for text in texts(("\0", "é\0"))):
        assert decode(text.encode()) == text

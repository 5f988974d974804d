"""The words that FTS5 would not find unaided: parts of identifiers, unspaced scripts, and dates."""

import re
import unicodedata
from collections.abc import Sequence

# Thai, Lao, kana, Chinese characters and Hangul.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUN = re.compile(f"([{_UNSPACED}]+)")
_WORD = re.compile(r"[^\W_]+")
_JOINT = re.compile(r"[A-Z0-9](?:(?<=[a-z].)|(?<=[A-Z0-9][A-Z])[a-z]{2}|(?<=[A-Z][0-9]))")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_LONGEST_IDENTIFIER = 64
_FILES_INDEXED = 20


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def parts_of(word: str) -> list[str]:
    """`LazyVGrid` has Lazy, V and Grid. A plain word has none, and nor has a hash."""
    if len(word) > _LONGEST_IDENTIFIER or not _JOINT.search(word):
        return []
    parts = _PART.findall(word)
    return parts if len(parts) > 1 and len(word) >= 2.5 * len(parts) else []


def split_scripts(text: str) -> tuple[str, list[str]]:
    """The text that has spaces between its words, and the runs that have none."""
    if text.isascii():
        return text, []
    pieces = _RUN.split(unicodedata.normalize("NFKC", text))
    return " ".join(pieces[::2]), pieces[1::2]


def pairs_of(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)] or [run]


def day_word(day: str) -> str:
    """A word that no text has, for 2026-03-01, 2026-03, 2026 or any March (--03)."""
    return "0d" + day.replace("--", "m").replace("-", "")


def hidden_words(text: str, occurred_at: str | None, files: Sequence[str]) -> str:
    """What is indexed beside an item's title and text."""
    found = [path for path in files[:_FILES_INDEXED] if path not in text]
    text = " ".join([text, *found])
    spaced, runs = split_scripts(text)
    found += [gram for run in runs for gram in (*pairs_of(run), *(run if len(run) > 1 else ()))]
    if runs or not unicodedata.is_normalized("NFKC", text):
        found += sorted(set(words(spaced)) - set(words(text)))  # Those that touch a run, or are full-width.
    if _JOINT.search(spaced):
        found += (
            part
            for word in words(spaced)
            if not word.isalpha() or not word.islower()
            for part in parts_of(word)
        )
    if occurred_at:
        days = (occurred_at[:10], occurred_at[:7], occurred_at[:4], f"--{occurred_at[5:7]}")
        found += map(day_word, days)
    return " ".join(found)

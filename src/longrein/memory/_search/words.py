"""The words that FTS5 would not find unaided: parts of identifiers, other spellings, unspaced scripts, dates.

A change to what is indexed takes a migration in `_store`.
"""

import re
import unicodedata
from collections.abc import Sequence

# Chinese characters, kana, Bopomofo, Yi and Hangul.
_SYLLABLES = (
    "\u3005-\u3007\u3040-\u312f\u31f0-\u31ff\u3400-\ua4cf\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
)
# Thai, Lao, Myanmar, Khmer, the Tai scripts, Buginese, Balinese and Javanese.
_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u1aaf\u1b00-\u1b7f\ua980-\ua9ff\uaa60-\uaadf"
_RUN = re.compile(f"([{_SYLLABLES}]+|[{_LETTERS}]+)")
# What one writer puts in and the next leaves out.
_OPTIONAL = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew's points.
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a"  # Those of Arabic and Syriac.
    "\u093c"  # Hindi's nukta.
    "\u00ad\u200d\u180b-\u180d\ufe00-\ufe0f\U000e0100-\U000e01ef]"  # Hints on how to draw a word.
)
_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]+(?:[-_./:]+[^\W_]+)+")
_JOINT = re.compile(r"[A-Z0-9](?:(?<=[a-z].)|(?<=[A-Z0-9][A-Z])[a-z]{2}|(?<=[A-Z][0-9]))")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_LONGEST_IDENTIFIER = 64
_FILES_INDEXED = 20


def words(text: str) -> list[str]:
    return _find(_WORD, text)


def compounds(text: str) -> list[str]:
    """Such as `POL-358` and `src/round.py`."""
    return _find(_COMPOUND, text)


def _find(pattern: re.Pattern[str], text: str) -> list[str]:
    """With combining marks, such as Hindi's vowel signs, taken for letters. `\\w` leaves them out."""
    if text.isascii() or not (marks := {ord(char): "a" for char in set(text) if is_mark(char)}):
        return pattern.findall(text)
    return [text[found.start() : found.end()] for found in pattern.finditer(text.translate(marks))]


def is_mark(char: str) -> bool:
    return unicodedata.category(char) in ("Mn", "Mc")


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
    pieces = _RUN.split(_OPTIONAL.sub("", unicodedata.normalize("NFKC", text)))
    return " ".join(pieces[::2]), words(" ".join(pieces[1::2]))


def grams_of(run: str, *, shorter_too: bool = False) -> list[str]:
    """What stands for a run's words: each two syllables in a row, or each three letters, with their marks."""
    signs: list[str] = []
    for char in run:
        if signs and is_mark(char):
            signs[-1] += char
        else:
            signs.append(char)
    longest = min(3 if re.match(f"[{_LETTERS}]", run) else 2, len(signs))
    sizes = range(1, longest + 1) if shorter_too else [longest]
    return ["".join(signs[at : at + size]) for size in sizes for at in range(len(signs) - size + 1)]


def day_word(day: str) -> str:
    """A word that no text has, for 2026-03-01, 2026-03, 2026 or any March (--03)."""
    return "0d" + day.replace("--", "m").replace("-", "")


def hidden_words(text: str, occurred_at: str | None, files: Sequence[str]) -> str:
    """What is indexed beside an item's title and text."""
    found = [path for path in files[:_FILES_INDEXED] if path not in text]
    text = " ".join([text, *found])
    spaced, runs = split_scripts(text)
    found += [gram for run in runs for gram in grams_of(run, shorter_too=True)]
    if spaced != text:  # Words that touch a run, or that are spelled more plainly.
        found += sorted(set(words(spaced)) - set(words(text)))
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

"""From what someone asks to FTS5 expressions. Only quoted words get through, so none can be malformed."""

import contextlib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from longrein._core.text import well_formed
from longrein.memory._search import english
from longrein.memory._search.words import compounds, day_word, grams_of, parts_of, split_scripts, words

_TEXT_READ = 4000
_MOST_TERMS = 96
_STEM = 5
_DAYS_AROUND = range(-1, 8)  # People speak of a day for some time after it.

_HINDI_STOP_WORDS = """
    अगर आप इस इसके इसे इन उस उसके उसे उन एक और कब कर करना करने करें करो कहाँ का कि किया किसी की कुछ के कैसे को कोई
    क्या क्यों गई गए गया जब जा जाता जाती जो तक तो था थी थे नहीं ने पर भी में मैं यदि यह या ये रहा रही रहे लिए लेकिन वह वे
    से हम ही है हैं हो होता होती
"""
_STOP_WORDS = english.STOP_WORDS.union(_HINDI_STOP_WORDS.split())
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in english.MONTHS)
_DATE = re.compile(
    r"\b(?P<iso>(?:19|20)\d\d-[01]\d(?:-[0-3]\d)?)(?!\d)"
    rf"|\b(?:(?P<before>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>{_MONTH})\b\.?"
    r"(?: (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?:of )?(?P<year>(?:19|20)\d\d)\b)?"
    r"|\b(?P<alone>(?:19|20)\d\d)\b",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Term:
    match: str
    near: str | None = None
    """Matches the words that merely begin as this one does."""
    word: str | None = None
    """Set for a single word of the query."""


@dataclass(frozen=True)
class Query:
    terms: list[Term]
    periods: list[str]
    """An expression for each span of time that it names."""


def parse(text: str, *, ignoring: Collection[str] = ()) -> Query:
    """Common words count only in a query that has nothing else, and those to be ignored never do."""
    spaced, runs = split_scripts(well_formed(text[:_TEXT_READ]))
    every = [part.lower() for word in words(spaced) for part in (word, *parts_of(word))]
    telling = [word for word in every if word not in _STOP_WORDS and word not in ignoring]
    terms = [*map(_term, telling if telling or runs or ignoring else every)]
    terms += (Term(_quoted(" ".join(words(name.lower())))) for name in compounds(spaced))
    terms += (Term(_quoted(gram)) for run in runs for gram in grams_of(run))
    periods = [any_of(_quoted(day_word(day)) for day in days) for days in _periods(spaced)]
    return Query(list(dict.fromkeys(terms))[:_MOST_TERMS], list(dict.fromkeys(periods))[:4])


def any_of(expressions: Iterable[str]) -> str:
    return " OR ".join(expressions)


def _quoted(phrase: str) -> str:
    return f'"{phrase}"'


def _term(word: str) -> Term:
    near = f"{_quoted(word[:_STEM])}*" if len(word) >= _STEM and not any(map(str.isnumeric, word)) else None
    return Term(any_of(map(_quoted, english.FORMS.get(word, (word,)))), near, word)


def _periods(text: str) -> Iterator[list[str]]:
    for found in _DATE.finditer(text):
        if found["alone"]:
            yield [found["alone"]]
            continue
        if found["iso"]:
            year, month, day = [*found["iso"].split("-"), None][:3]
        else:
            year, day, name = found["year"], found["before"] or found["after"], found["month"]
            if not (year or day or (name.lower() in english.MONTHS and name != "may")):
                continue
            month = f"{[full[:3] for full in english.MONTHS].index(name[:3].lower()) + 1:02}"
        yield [f"{year}-{month}" if year else f"--{month}"]
        if year and month and day:
            with contextlib.suppress(ValueError):
                named = date(int(year), int(month), int(day))
                yield [(named + timedelta(days)).isoformat() for days in _DAYS_AROUND]

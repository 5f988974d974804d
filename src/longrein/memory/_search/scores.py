"""Scoring the candidates of a search. docs/memory.md says how the weights were chosen."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from longrein.memory._store.database import THREAD_SHIFT

# How much a word counts for a turn when it stands that many turns away.
AROUND = {-2: 0.4, -1: 0.5, 1: 0.25, 2: 0.1}
_NEAR_WORD = 0.7
_SATURATION = 1.2
_PERIOD = 4.0
# Each of these is added to the score of the words in context, which runs from 0 to 1.
_OWN_TEXT = 0.3
_OWN_TEXT_WITHOUT_THREAD = 2.0
_THREAD = 0.5
_LABEL = 0.25
_QUESTION = -0.1


@dataclass(frozen=True, kw_only=True)
class Occurrences:
    """The keys of the items that have a term, and of those that have a word like it."""

    exact: Collection[int]
    near: Collection[int] = ()


@dataclass(frozen=True, kw_only=True)
class Matches:
    items: int
    threads: int
    terms: Sequence[Occurrences]
    periods: Sequence[Collection[int]]
    bm25: Mapping[int, float]
    questions: Collection[int]
    labelled: Collection[int]
    """Those that open with a word of the query and a colon, as a speaker's name does."""


def rarity(count: int, among: int) -> float:
    return math.log(1 + (max(among - count, 0) + 0.5) / (count + 0.5))


def scores_of(keys: Collection[int], matches: Matches) -> dict[int, float]:
    in_context = _scaled(_in_context(set(keys), matches))
    own = _scaled(matches.bm25)
    threads = _scaled(_threads({key >> THREAD_SHIFT for key in keys} - {0}, matches))

    def score(key: int) -> float:
        context = in_context[key]
        if not (thread := key >> THREAD_SHIFT):
            # It is its own thread. Scaled, so that it has the same range as a turn.
            alone = (context + _OWN_TEXT_WITHOUT_THREAD * own.get(key, 0)) / (1 + _OWN_TEXT_WITHOUT_THREAD)
            return alone * (1 + _OWN_TEXT + _THREAD)
        context *= 1 + _QUESTION * (key in matches.questions)
        label = _LABEL * (key in matches.labelled)
        return context + _OWN_TEXT * own.get(key, 0) + _THREAD * threads[thread] + label

    return {key: score(key) for key in keys}


def _in_context(keys: set[int], matches: Matches) -> Mapping[int, float]:
    totals = dict.fromkeys(keys, 0.0)
    nearby = {key + step for key in keys if key >> THREAD_SHIFT for step in AROUND} | keys
    for term in matches.terms:
        exact = nearby.intersection(term.exact)
        counts = dict.fromkeys(keys.intersection(term.near), _NEAR_WORD) | dict.fromkeys(exact, 1.0)
        for key in exact:
            for step, weight in AROUND.items() if key >> THREAD_SHIFT else ():
                answers = step == -1 and key in matches.questions
                counts[key - step] = counts.get(key - step, 0) + weight * (1 + answers)
        worth = rarity(len(term.exact) or len(term.near), matches.items) * (1 + _SATURATION)
        for key in keys.intersection(counts):
            totals[key] += worth * counts[key] / (counts[key] + _SATURATION)
    for period in matches.periods:
        for key in keys.intersection(period):
            totals[key] += _PERIOD * rarity(len(period), matches.items)
    return totals


def _threads(threads: set[int], matches: Matches) -> Mapping[int, float]:
    totals = dict.fromkeys(threads, 0.0)
    for term in matches.terms if threads else ():
        counts = Counter([key >> THREAD_SHIFT for key in term.exact])
        worth = rarity(len(counts), matches.threads)
        for thread in threads.intersection(counts):
            totals[thread] += worth * counts[thread] / (counts[thread] + _SATURATION)
    return totals


def _scaled(values: Mapping[int, float]) -> dict[int, float]:
    best = max(values.values(), default=0) or 1
    return {key: value / best for key, value in values.items()}

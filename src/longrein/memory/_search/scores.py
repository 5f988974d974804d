"""Scoring the candidates of a search or a recall. docs/benchmarks.md says how the weights were chosen."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass

from longrein.memory._search.query import Term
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
_NAMED = 3.0

_ENOUGH_RARE_WORDS = 10  # A long text has many subjects, so a share is of at most this many.
_WORDS_OF_A_SENTENCE = 3
_HALF_WEIGHT = 10  # An item counts half if this many of the others are newer.
_DOUBT = 0.05  # The weight of what memory lacks, so that one faint match does not agree with itself.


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
    named: Mapping[int, float]
    """Sections of the documents that the query names, and how fully it does."""


class Gist:
    """What a prompt is about: its telling words, each weighed by its rarity."""

    def __init__(self, having: Mapping[Term, Set[int]], items: int, sentences: Sequence[Set[Term]]) -> None:
        among = max(items, 100)  # In a young memory, no word is common enough to be discounted.
        self._having = having
        self._worth = {term: rarity(max(len(keys), 1), among) for term, keys in having.items()}
        self._most = _ENOUGH_RARE_WORDS * rarity(1, among)
        self._whole = self._weight(having.keys())
        parts = (having.keys() & sentence for sentence in sentences)
        self._sentences = [(part, self._weight(part)) for part in parts if len(part) >= _WORDS_OF_A_SENTENCE]

    def best(self, count: int) -> list[int]:
        """The keys of the items that have most of it."""
        totals = defaultdict[int, float](float)
        for term in sorted(self._having, key=lambda term: len(self._having[term])):
            keys, worth = self._having[term], self._worth[term]
            # Once there is plenty to choose from, commoner words only add to what the rarer found.
            for key in totals.keys() & keys if len(totals) > 4 * count else keys:
                totals[key] += worth
        return [key for _, key in heapq.nlargest(count, zip(totals.values(), totals, strict=True))]

    def shared_with(self, key: int) -> set[Term]:
        return {term for term, keys in self._having.items() if key in keys}

    def share(self, shared: Set[Term]) -> float:
        """Of the whole prompt, or of one of its sentences if that is more."""
        best = self._weight(shared) / self._whole if shared else 0.0
        for sentence, whole in self._sentences:
            if len(both := sentence & shared) >= _WORDS_OF_A_SENTENCE:
                best = max(best, self._weight(both) / whole)
        return best

    def _weight(self, terms: Collection[Term]) -> float:
        return min(math.fsum(map(self._worth.__getitem__, terms)), self._most)


def agreements(files: Mapping[int, Collection[str]], fits: Mapping[int, float]) -> dict[int, float]:
    """How far each item is about the same files as the others, from 0 to 1. `fits` has the newest first.

    It is a weighted mean of cosines, so touching more files gains an item nothing. Its own vote is halved.
    """
    weights = {key: fit**2 / (1 + newer / _HALF_WEIGHT) for newer, (key, fit) in enumerate(fits.items())}
    votes = defaultdict[str, float](float)
    for key, paths in files.items():
        for path in paths:
            votes[path] += weights[key] / math.sqrt(len(paths))
    total = sum(weights[key] for key in files) + _DOUBT
    return {
        key: (sum(votes[path] for path in paths) / math.sqrt(len(paths)) - weights[key] / 2) / total
        for key, paths in files.items()
    }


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
            return alone * (1 + _OWN_TEXT + _THREAD) + _NAMED * matches.named.get(key, 0)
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

"""Finding items: FTS5 names the candidates, and their conversations and dates settle the order."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from longrein._core.serialization import to_json
from longrein.memory._model.contract import Evidence
from longrein.memory._search.english import STOP_WORDS, stem
from longrein.memory._search.query import Query, Term, any_of
from longrein.memory._search.scores import AROUND, Matches, Occurrences, scores_of
from longrein.memory._search.words import words
from longrein.memory._store.database import THREAD_SHIFT, MemoryStore, paths_in

_CANDIDATES = 80
_COMMON = 2000
_TERMS_RANKED = 24
_WORDS_OF_A_NAME = 6  # A longer query asks for more than a document.
_OPENING = "substr(text, 1, instr(substr(text, 1, 33), ':'))"  # Up to an early colon.
IN = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, kw_only=True)
class Hit:
    """An item as memory returns it."""

    id: str
    """The source's id, a colon, and the item's."""
    source: str
    kind: str
    title: str
    text: str
    occurred_at: str | None
    evidence: tuple[Evidence, ...]
    score: float | None
    """Higher is better, among the hits of one search."""
    files: tuple[str, ...]
    metadata: Mapping[str, str | int | float | bool | None]

    def to_dict(self) -> dict[str, Any]:
        return dict(to_json(self))


@dataclass(frozen=True, kw_only=True)
class Filter:
    sources: Sequence[str] = ()
    kinds: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    file: str | None = None

    def conditions(self) -> tuple[str, list[str]]:
        """SQL to follow a WHERE clause, and its values."""
        given = {
            f"source {IN}": json.dumps(list(self.sources)) if self.sources else None,
            f"kind {IN}": json.dumps(list(self.kinds)) if self.kinds else None,
            "occurred_at >= ?": self.since,
            "occurred_at <= ?": self.until,
            "instr(files, ?)": self.file and f"\n{self.file}/",
        }
        return "".join(f" AND {test}" for test in given if given[test]), [*filter(None, given.values())]


class Search:
    """To be used within one transaction."""

    def __init__(self, store: MemoryStore, query: Query) -> None:
        self._store = store
        self._query = query
        self.items = int(store.rows("SELECT total(items) FROM sources")[0][0])
        self.having = {term: set(self._matching(term.match)) for term in query.terms}
        """For each term, the keys of the items that have it."""

    def ranked(self, limit: int, only: Filter) -> dict[int, float]:
        """Keys and scores, the best first."""
        conditions, values = only.conditions()
        present = sorted(
            (term for term in self.having if self.having[term]), key=lambda t: len(self.having[t])
        )
        terms = present[:_TERMS_RANKED]
        named = self.documents_named(self.having)
        bm25 = self._candidates(terms, limit, only)
        around = {key + step for key in bm25 if key >> THREAD_SHIFT for step in AROUND}
        query = f"SELECT key, {_OPENING}, instr(text, '?') FROM items WHERE key {IN}{conditions}"
        rows = self._store.rows(query, json.dumps([*around, *bm25, *named]), *values)
        asked = {term.word for term in terms}
        labels = {label for label in {row[1] for row in rows} if asked.intersection(words(label.lower())[:2])}
        matches = Matches(
            items=self.items,
            threads=self._store.rows("SELECT coalesce(max(number), 0) FROM threads")[0][0],
            terms=[
                Occurrences(exact=self.having[term], near=self._matching(term.near) if term.near else ())
                for term in [*terms, *(term for term in self.having if not self.having[term])][:_TERMS_RANKED]
            ],
            periods=[self._matching(period) for period in self._query.periods],
            bm25=bm25,
            questions={key for key, _, asks in rows if asks},
            labelled={key for key, opening, _ in rows if opening in labels},
            named=named,
        )
        scores = scores_of([row[0] for row in rows], matches)
        return {key: scores[key] for key in sorted(scores, key=lambda key: (-scores[key], -key))[:limit]}

    def documents_named(self, terms: Collection[Term]) -> dict[int, float]:
        """One section of each document that has some of the words in its name, and how well that fits.

        That is 1 for `RELEASING.md` and "how to release", and less for each word that only one of them has.
        """
        stems = {stem(term.word) for term in terms if term.word}
        if not 0 < len(stems) <= _WORDS_OF_A_NAME:
            return {}
        tests = " OR ".join(["id LIKE ?"] * len(stems))
        query = f"SELECT key, id FROM items WHERE source = 'docs' AND ({tests}) ORDER BY +key"
        sections: dict[str, list[int]] = {}
        for key, section in self._store.rows(query, *(f"%{one}%#%" for one in stems)):
            sections.setdefault(section.rpartition("#")[0], []).append(key)
        found = {}
        for path, keys in sections.items():
            if shared := len(stems & (name := stems_of_name(path))):
                counts = Counter(key for term in terms for key in self.having[term].intersection(keys))
                found[max(keys, key=counts.__getitem__)] = shared**2 / (len(stems) * len(name))
        return found

    def titled(self, term: Term) -> set[int]:
        """The keys of the items that have it in their title."""
        return set(self._matching(f"title: ({term.match})"))

    def newest(self, limit: int, only: Filter) -> list[int]:
        conditions, values = only.conditions()
        query = f"SELECT key FROM items WHERE 1{conditions} ORDER BY occurred_at DESC, key DESC LIMIT ?"
        return [row[0] for row in self._store.rows(query, *values, limit)]

    def _candidates(self, terms: Collection[Term], limit: int, only: Filter) -> dict[int, float]:
        wanted = max(_CANDIDATES, limit)
        # BM25 takes time for each match. A common word still counts later, but is not searched for.
        common = max(_COMMON, self.items // 50)
        rare, found = [term for term in terms if len(self.having[term]) < common], {}
        for chosen in (rare, terms) if len(rare) < len(terms) else (terms,):
            found = self._best([*(term.match for term in chosen), *self._query.periods], wanted, only)
            if len(found) == wanted:
                break
        if len(found) < limit:  # Then words that were only begun count too: "config" finds "configure".
            begun = [f'"{term.word}"*' for term in self.having if term.word and len(term.word) > 2]
            found = dict.fromkeys(self._best(begun[:_TERMS_RANKED], limit, only), 0.0) | found
        return found

    def _best(self, expressions: Sequence[str], count: int, only: Filter) -> dict[int, float]:
        conditions, values = only.conditions()
        if not expressions:
            return {}
        tables = "words CROSS JOIN items ON key = words.rowid" if conditions else "words"
        query = (
            f"SELECT words.rowid, -bm25(words, 1.0, 1.0, 1.0) AS score FROM {tables} "
            f"WHERE words MATCH ?{conditions} ORDER BY score DESC LIMIT ?"
        )
        return dict(self._store.rows(query, any_of(expressions), *values, count))

    def _matching(self, expression: str) -> list[int]:
        """As one JSON text, which is several times quicker than a row for each."""
        query = "SELECT group_concat(rowid) FROM words WHERE words MATCH ?"
        keys: list[int] = json.loads(f"[{self._store.value(query, expression) or ''}]")
        return keys


def stems_of_name(path: str) -> set[str]:
    """Of a file's own name, without its ending."""
    name = path.rpartition("/")[2].lstrip(".").partition(".")[0]
    return {stem(word) for word in words(name.lower()) if word not in STOP_WORDS}


def hits(store: MemoryStore, scores: Mapping[int, float | None]) -> dict[int, Hit]:
    columns = "key, source, id, kind, title, text, occurred_at, files, details"
    rows = store.rows(f"SELECT {columns} FROM items WHERE key {IN}", json.dumps(list(scores)))
    found = {row[0]: _hit(scores[row[0]], row[1:]) for row in rows}
    return {key: found[key] for key in scores}


def _hit(score: float | None, row: Iterable[Any]) -> Hit:
    source, item_id, kind, title, text, occurred_at, files, details = row
    evidence, metadata = json.loads(details)
    return Hit(
        id=f"{source}:{item_id}",
        source=source,
        kind=kind,
        title=title or text.strip()[:80].partition("\n")[0],
        text=text,
        occurred_at=occurred_at,
        evidence=tuple(Evidence(kind=kind, reference=reference) for kind, reference in evidence),
        score=score and round(score, 4),
        files=paths_in(files),
        metadata=metadata,
    )

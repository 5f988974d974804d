"""Whether a lesson is about the failure at hand. Its traceback and its patch share words with anything."""

import re
from collections.abc import Iterator

from longrein.memory._search import english
from longrein.memory._search.query import Term, parse

_SHARE_OF_AN_ERROR = 0.85
# What a test runner says of any two values that differ.
_COMPARISONS = """
    actual deep deeply dicts differ left lists object result self sequences strict strictly tuples
    value values
"""
_SAYS_NOTHING = english.TASK_WORDS.union(_COMPARISONS.split())


def is_about_failure(lesson: str, test: str | None, error: str) -> bool:
    """The same test, or nearly the same error."""
    now = _terms(error)
    if not (failures := list(_failures(lesson))):  # Another source's, in words of its own.
        return _covers(_terms(lesson), now)
    return any(name == test or (_covers(now, then) and _covers(then, now)) for name, then in failures)


def is_asked_for(lesson: str, prompt: str) -> bool:
    """The prompt names its test, or quotes its error."""
    said, names = _terms(prompt), set(re.findall(r"\w+", prompt))
    return any(_covers(said, error) or _function(name) in names for name, error in _failures(lesson))


def error_line(message: str) -> str:
    """Without the place where it happened, which is another next time."""
    lines = [line for line in message[:20_000].splitlines() if line.strip()]
    for pattern in (r"^E  +\S", r"(?i)(?:error|exception|panic)[^ ]{0,12}( [A-Z]+\d+)?:", r"\w"):
        if line := next((line for line in lines if re.search(pattern, line)), None):
            return re.sub(r"^E  +|[\w./-]{1,200}[:(]\d+[\d:,)]*", " ", line[:400])
    return ""


def _failures(lesson: str) -> Iterator[tuple[str, set[Term]]]:
    """From a lesson without its patch."""
    _, *parts = re.split(r"(?m)^(.+) failed:$", lesson)
    for name, message in zip(parts[::2], parts[1::2], strict=True):
        yield name, _terms(error_line(message))


def _terms(text: str) -> set[Term]:
    return {term for term in parse(text, ignoring=_SAYS_NOTHING).terms if any(map(str.isalpha, term.match))}


def _covers(terms: set[Term], error: set[Term]) -> bool:
    """One word, such as the name of the function under test, is no error."""
    return len(error) > 1 and len(terms & error) >= _SHARE_OF_AN_ERROR * len(error)


def _function(test: str) -> str | None:
    """The `test_add` of `test_calc.py::test_add[2]`. A title in plain words has none, and nor has a gate."""
    found = re.fullmatch(r"(?:\S*[.:#])?(\w*(?:_|[a-z][A-Z])\w*)(?:[\[(/].*)?", test[:400])
    return found and found[1]

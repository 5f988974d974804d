"""Which complaints are new, wherever their lines have moved."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

_ALIKE = 0.6
_MOST_COMPARED = 200


@dataclass(frozen=True, kw_only=True)
class PlacedComplaint:
    """A complaint with its place in the project, and the text there."""

    path: str
    line: int | None
    message: str
    text: str

    @property
    def gist(self) -> str:
        """A message may count lines or columns."""
        return re.sub(r"\b\d+\b", "", self.message)


def new_among(
    now: Sequence[PlacedComplaint], before: Sequence[PlacedComplaint], changed: Collection[str]
) -> list[PlacedComplaint]:
    """Each old one excuses one: on the same line, then in another changed file, then on an edited line."""
    now, before = _unmatched(now, before, lambda found: (found.path, found.gist, found.text))
    now, before = _unmatched(now, before, lambda f: (f.path not in changed and f.path, f.gist, f.text))
    return _unmatched(now, before, lambda found: (found.path, found.gist), _was_edited_to)[0]


def _was_edited_to(old: PlacedComplaint, new: PlacedComplaint) -> bool:
    return SequenceMatcher(None, old.text[:300], new.text[:300]).ratio() >= _ALIKE


def _unmatched(
    now: Sequence[PlacedComplaint],
    before: Sequence[PlacedComplaint],
    key: Callable[[PlacedComplaint], object],
    fits: Callable[[PlacedComplaint, PlacedComplaint], bool] = lambda old, new: True,
) -> tuple[list[PlacedComplaint], list[PlacedComplaint]]:
    waiting, left = defaultdict(list), []
    for old in before:
        waiting[key(old)].append(old)
    for new in now:
        candidates = waiting[key(new)]
        if (
            at := next((n for n, old in enumerate(candidates[:_MOST_COMPARED]) if fits(old, new)), None)
        ) is None:
            left.append(new)
        else:
            del candidates[at]
    return left, [old for group in waiting.values() for old in group]

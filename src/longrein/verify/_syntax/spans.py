"""Where two sequences differ."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher


def differing_spans(
    old: Sequence[Hashable], new: Sequence[Hashable], *, is_too_much: Callable[[int, int], bool]
) -> Iterator[tuple[slice, slice]]:
    """`is_too_much` gets the lengths of what lies between the common ends. If so, that is one difference."""
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((at for at in range(shorter - head) if old[-1 - at] != new[-1 - at]), shorter - head)
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if is_too_much(len(before), len(after)):
        yield slice(head, head + len(before)), slice(head, head + len(after))
        return
    for kind, *ends in SequenceMatcher(None, before, after, autojunk=len(after) > 500).get_opcodes():
        if kind != "equal":
            old_start, old_end, start, end = (head + offset for offset in ends)
            yield slice(old_start, old_end), slice(start, end)

"""npm's ranges of versions."""

import re

_Version = tuple[int, ...]
_COMPARATOR = re.compile(r"(\^|~>?|[<>]=?|=?)v?((?:(?:\d{1,16}|[xX*])\.){0,2}(?:\d{1,16}|[xX*]))")


def rules_out(spec: str, version: str) -> bool:
    """False also where it cannot be told: for a tag, an address, an alias or a prerelease."""
    if not re.fullmatch(r"\d{1,16}\.\d{1,16}\.\d{1,16}", version):
        return False
    have = tuple(map(int, version.split(".")))
    for alternative in spec.split("||"):
        bounds = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", alternative)
        comparators = [
            _COMPARATOR.fullmatch(word) for word in re.sub(r"(?<=[\^~<>=])\s+", "", bounds).split()
        ]
        if not all(comparators) or all(_allows(found[1], found[2], have) for found in comparators if found):
            return False
    return True


def _allows(operator: str, partial: str, have: _Version) -> bool:
    given = tuple(map(int, re.findall(r"\d+", re.split("[xX*]", partial)[0])))
    same_length = have[: len(given)]
    if operator in ("", "="):
        return same_length == given
    if operator[0] in "<>":
        beyond = same_length > given if operator[0] == ">" else same_length < given
        return beyond or (operator.endswith("=") and same_length == given)
    fixed = next((at for at, number in enumerate(given, 1) if number), 3) if operator == "^" else 2
    return same_length >= given and same_length[:fixed] == given[:fixed]

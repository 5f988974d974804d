"""Taking secrets out of text, by their shape or by the name that they are given to.

A rule runs only on text that holds one of its clues, which is what makes this quick.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

REDACTED = "[redacted]"

_START = r"(?<![A-Za-z0-9])"
_BETWEEN_LINES = r"[\s>+-]|\\[nr]"
_QUOTED = r"""\\?"(?:[^"\\\n]|\\[^"\n]|\\"(?![\s,;}\]]|$)){6,4096}\\?"|'[^'\n]{6,4096}'"""
_VALUE = rf"""(?:[bru]?(?:""|'')?(?=["'][^"']))?(?P<secret>{_QUOTED}|["'`]?[^\s"'`]{{6,}})"""
_TYPE = r"(?:: ?[\w\[\]<>|&. ]{1,40}?(?= ?=))?"
_SIGN = r"(?P<sign>:=|\?=|=>|=(?!=)|:-|:(?!:))"
_GIVEN = (
    rf"""\\?["'`]?\]?\**{_TYPE}[ \t]{{0,80}}{_SIGN}\**[ \t]{{0,80}}(?:(?:\(|[|>]-?\n)\s{{0,80}})?{_VALUE}"""
)
_SECRET_NAME = (
    r"(?:(?i:(?:pass(?:word|wd|phrase)|secret)(?:[_-]\w{1,32})?|token|credentials?|(?<![a-z])(?:auth|pass|pwd?)"
    r"|(?:api|access|account|private|secret|signing|encryption|master|license)[ _-]?key)|(?<=[a-z])Pass)"
)
_NAME_CLUES = ("key", "token", "secret", "pass", "auth", "api", "private", "credential")
_CAPITAL_NAME = rf"(?:{'|'.join(_NAME_CLUES).upper()})(?!ED\b|WORDS\b)[A-Z0-9_]{{0,64}}"
_LOOSE_NAME = r"(?i:key|token|secret|pass(?:w|\b)|_pw|credential)"
_REFERENCE = re.compile(
    r"""["'`]?(?:\$\{\w*[}{]|\$\(|\$[A-Z_]+\b|\{\{|<[\w -]+>|\[redacted)|[A-Za-z_.]{3,}[(\[]|Optional\b"""
)


def _is_value(found: re.Match[str]) -> bool:
    """Not a variable's name or a call, nor the first word of a sentence such as `auth: rework the login`."""
    value = found["secret"]
    if _REFERENCE.match(value):
        return False
    is_word = found.groupdict().get("sign") == ":" and re.fullmatch(r"[A-Z]?[a-z]+[,.]?", value)
    return not (is_word and re.match(r"[ \t]+\w", found.string[found.end() : found.end() + 8]))


def _is_not_prose(found: re.Match[str]) -> bool:
    return not re.fullmatch(r"[A-Z]?[a-z_./-]+", found["secret"])


def _is_random_after_a_name(found: re.Match[str]) -> bool:
    """Random text keeps changing between capitals, small letters and digits."""
    value = found["secret"]
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", value)
    is_hash = re.fullmatch(r"[0-9a-f]{,31}|[0-9a-f]{40}|[0-9._-]+", value)
    if is_hash or len(runs) < 4 or sum(map(len, runs)) > 2.9 * len(runs):
        return False
    above, _, left = found.string[max(found.start() - 80, 0) : found.start()].rpartition("\n")
    if re.search(_LOOSE_NAME, left):
        return True
    right = found.string[found.end() : found.end() + 80].partition("\n")[0]
    return _goes_on_from(above.rstrip().rpartition("\n")[2], left, right)


def _goes_on_from(above: str, left: str, right: str) -> bool:
    """Whether a word, with this text on each side of it, is the value of a name on the line above."""
    if not re.search(_LOOSE_NAME, above):
        return False
    if re.search(r"(?:[:=(\[{|\\]|\b(?:is|was|to|as))$", above):  # That line is unfinished.
        return True
    if not re.fullmatch(r"(?i)\W*(?:(?:\w*value|string|default|data|is)\W+)?", left):
        return False
    ends_with_the_name = re.search(rf"{_LOOSE_NAME}\w*\W*$", above)
    return bool(ends_with_the_name or re.search(r"\w", left) or not re.match(r"\W*\s\w", right))


class _Rule(NamedTuple):
    clues: tuple[str, ...]
    """In lower case."""
    pattern: str
    """All of a match is secret, unless it has a group of that name."""
    applies: Callable[[re.Match[str]], bool] | None = None


_RULES = (
    _Rule(
        ("private key",),
        # A block that was cut off ends with the last line that looks like a part of it.
        r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?s:(?!-----BEGIN ).){0,16384}?-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        rf"|(?:(?:{_BETWEEN_LINES})*(?!{_BETWEEN_LINES})"
        r"(?:[\w+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): .*|[\w+/=]+(?![^\r\n])))*)",
    ),
    # What is left of a key whose start was cut off, as in a diff.
    _Rule(
        ("private key",), r"(?m)^[ +>-]{0,40}(?P<secret>[\w+/=]{1,80})\n[ +>-]{0,40}-----END [A-Z ]*PRIVATE"
    ),
    _Rule(("\n",), r"(?m)^[ +>-]{0,40}(?P<secret>(?![0-9a-f]+$)[A-Za-z0-9+/]{63,76})$"),
    _Rule(("sg.",), r"SG\.[\w-]{20,}\.[\w-]{20,}"),
    _Rule(("sk-", "glpat-"), rf"{_START}(?:sk|glpat)-[\w-]{{20,}}(?:\.[\w.-]*\w)?"),
    _Rule(("xox", "xapp-"), rf"{_START}(?:xox[a-z]|xapp)-[\w-]{{20,}}"),
    _Rule(("pypi-",), r"pypi-[\w-]{50,}"),
    _Rule(
        ("_",),
        r"gh[posur]_[A-Za-z0-9]{30,}|github_pat_\w{50,}|npm_[A-Za-z0-9]{36,}|hf_[A-Za-z0-9]{34,}"
        r"|[sr]k_(?:live|test)_[A-Za-z0-9]{24,}|whsec_[A-Za-z0-9+/=]{24,}",
    ),
    _Rule(("akia", "asia"), r"(?:AKIA|ASIA)[A-Z0-9]{16,}"),
    _Rule(("aiza",), r"AIza[\w-]{35,}"),
    _Rule(("eyj",), r"(?<![\w-])eyJ[\w-]{7,}\.[\w-]{10,}\.[\w-]{10,}"),
    _Rule((":",), r"[0-9]{8,12}:[\w-]{35,}"),  # A Telegram bot's token.
    _Rule(("hooks",), r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{20,})"),
    _Rule(("://",), r"https?://(?P<secret>[\w-]{12,256})@", _is_not_prose),
    _Rule(("://",), r"://[^\s:/@]{0,256}:(?![0-9]+/)(?P<secret>[^\s]{1,256})@(?=[\w\[])", _is_value),
    _Rule(("bearer ", "basic "), r"(?i:\b(?:bearer|basic)) +(?P<secret>[\w.~+/=-]{8,})", _is_not_prose),
    _Rule(("authorization",), r"""(?i:authorization)["']?: *["']?[A-Za-z]+ +(?P<secret>[\w.~+/=-]{8,})"""),
    _Rule(("curl ",), r"""(?:-u|--user)[ =]["']?[^\s:]{1,256}:(?P<secret>[^\s"']+)""", _is_value),
    _Rule(
        ("mysql", "sshpass", " login "),
        r"(?:mysql\w*|sshpass| login)(?: \S+){0,12}? -p ?(?P<secret>[^\s-]\S{3,})",
        _is_value,
    ),
    _Rule(_NAME_CLUES, _CAPITAL_NAME + _GIVEN, _is_value),
    _Rule((*_NAME_CLUES, "pw"), _SECRET_NAME + _GIVEN, _is_value),
    _Rule(("--",), rf"--[a-z-]{{0,24}}{_SECRET_NAME} +(?!-){_VALUE}", _is_value),
    _Rule(("</",), rf"{_SECRET_NAME}>(?P<secret>[^<\s]{{6,}})</", _is_value),
    _Rule(_NAME_CLUES, rf"(?:(?:ENV|-g?x) [A-Z_]{{0,64}}{_CAPITAL_NAME}|PASSWORD(?= ')) {_VALUE}", _is_value),
    _Rule(_NAME_CLUES, rf"""{_CAPITAL_NAME}(?:["'], *(?=["'][^A-Z])|["']?\n +value: ){_VALUE}""", _is_value),
    _Rule((*_NAME_CLUES, "_pw"), r"(?<![\w+/-])(?P<secret>[\w+/-]{12,})", _is_random_after_a_name),
)
_CLUES = tuple({clue for rule in _RULES for clue in rule.clues})


def redact(text: str) -> str:
    for rule in _rules_for(_clues_in(text)):
        text = re.sub(rule.pattern, functools.partial(_replacement, rule), text, flags=re.ASCII)
    return text


def secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the secrets are. They may overlap."""
    for rule in _rules_for(_clues_in(text)):
        yield from filter(None, (_span(rule, found) for found in re.finditer(rule.pattern, text, re.ASCII)))


def _clues_in(text: str) -> tuple[str, ...]:
    lower = text.lower()
    return tuple(clue for clue in _CLUES if clue in lower)


@functools.lru_cache(1024)
def _rules_for(clues: tuple[str, ...]) -> list[_Rule]:
    return [rule for rule in _RULES if any(clue in clues for clue in rule.clues)]


def _span(rule: _Rule, found: re.Match[str]) -> tuple[int, int] | None:
    if "secret" not in found.re.groupindex:
        return found.span()
    return None if rule.applies and not rule.applies(found) else found.span("secret")


def _replacement(rule: _Rule, found: re.Match[str]) -> str:
    if (span := _span(rule, found)) is None:
        return found[0]
    return found.string[found.start() : span[0]] + REDACTED + found.string[span[1] : found.end()]

"""The first words of a command, as what "always" may remember."""

import re
from collections.abc import Collection
from itertools import takewhile

from longrein.agents._access import shell

_RULE = "commands that start with: "
_MOST_WORDS = 3
# Their arguments are the whole of what they do.
_TOO_BROAD = re.compile(
    r"(?:(?:ba|z|da|k)?sh|fish|(?:python|pypy|perl|ruby|php|lua)[\d.]*|node|deno|bun|java|g?awk|git"
    r"|npx|bunx|uvx|npm|pnpm|yarn|uv|pip3?|cargo|go|docker|gh|\S+ (?:run|exec|x|dlx|tool|tool run|config))"
    r"|(?:env|sudo|doas|su|xargs|eval|exec|source|command|time|timeout|nice|nohup|watch|ssh|scp|rsync|curl"
    r"|wget|rm|mv|cp|ln|dd|tee|tar|touch|chmod|chown|kill|pkill"
    r"|cd|cat|head|tail|ls|grep|rg|sed|find|sort|uniq|cut|nl|wc)(?: .*)?"
)


def worth_offering(script: str) -> str | None:
    """The program and its subcommands, such as `npm run build` or `python -m pytest`."""
    program, *rest = links[0].quoted if (links := shell.split(script)) else [""]
    module = rest[:1] if rest[:1] == ["-m"] and program.rpartition("/")[2].startswith("python") else []
    subcommands = takewhile(lambda word: re.fullmatch(r"[a-z][\w:-]*", word), rest[len(module) :])
    words = [program, *module, *subcommands][:_MOST_WORDS]
    plain = " ".join([program.rpartition("/")[2], *words[1:]]).removesuffix(" -m")
    return " ".join(words) if re.fullmatch(r"[\w./-]+", program) and not _TOO_BROAD.fullmatch(plain) else None


def as_rule(prefix: str) -> str:
    """No exact rule starts like this, since each starts with its verb."""
    return _RULE + prefix


def named_by(rules: Collection[str]) -> list[str]:
    return [rule.removeprefix(_RULE) for rule in rules if rule.startswith(_RULE)]

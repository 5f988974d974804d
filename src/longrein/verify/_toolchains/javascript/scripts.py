"""What a package's scripts run, as far as can be told without running them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal

from longrein._core.tables import table
from longrein.verify._project.shell import commands, is_launcher, operands, with_inner
from longrein.verify._toolchains.javascript import globs
from longrein.verify._toolchains.javascript.facts import MANAGERS

Runner = Literal["node", "jest", "vitest", "mocha", "bun"]

_CALLERS = (*MANAGERS, "run-s", "run-p", "npm-run-all")
_OTHER_CALLERS = ("concurrently", "conc", "--run", "$npm_execpath", "start-server-and-test", "turbo", "nr")
_AS_PATH = str.maketrans(":/", "/:")
_DOES_NOTHING = ("echo", "true", ":", "exit", "printf")
_ORCHESTRATORS = ("turbo", "lerna", "nx", "wsrun")
_SETTING = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")
_MEMBER_FLAGS = ("--workspaces", "--workspace", "-ws", "--ws", "-r", "--recursive", "--filter", "-F")


def of(manifest: Mapping[str, Any]) -> dict[str, str]:
    return {name: script for name, script in table(manifest, "scripts").items() if isinstance(script, str)}


def expanded(scripts: Mapping[str, str], name: str, seen: set[str] | None = None) -> Iterator[list[str]]:
    """Every command that running a script comes to, through its pre and post scripts and `npm run`."""
    seen = set() if seen is None else seen
    if name in seen:
        return
    seen.add(name)
    for words in (words for part in with_hooks(name) for words in commands(scripts.get(part, ""))):
        calls = words[0] in _CALLERS and not (fans_out(words) or runner_of(words) == "bun")
        called = picked(scripts, words[1:]) if calls else []
        for other in called:
            yield from expanded(scripts, other, seen)
        if not called:
            yield words


def reached(scripts: Mapping[str, str], name: str) -> dict[str, str]:
    """Every script that this one may run, however it calls it. In doubt, one too many."""
    found: dict[str, str] = {}
    waiting = [name]
    for wanted in waiting:
        for part in (part for part in with_hooks(wanted) if part in scripts and part not in found):
            found[part] = scripts[part]
            for words in with_inner(commands(scripts[part])):
                if not {*_CALLERS, *_OTHER_CALLERS}.isdisjoint(words):
                    waiting += picked(scripts, words)
    return found


def with_hooks(name: str) -> tuple[str, str, str]:
    return f"pre{name}", name, f"post{name}"


def picked(scripts: Mapping[str, str], words: Sequence[str]) -> list[str]:
    return [name for word in words for name in ([word] if word in scripts else _matching(scripts, word))]


def _matching(scripts: Mapping[str, str], word: str) -> list[str]:
    """By pnpm's `/regex/`, concurrently's `npm:test:*(!slow)`, or a glob in which `:` is the separator."""
    if re.fullmatch("/.+/", word):
        pattern = word[1:-1]
    elif short := re.fullmatch(r"(?:npm|pnpm|yarn|bun|node):(\S+?)(?:\(!(.*)\))?(?: .*)?", word):
        unless = f"(?!.*(?:{short[2]}))" if short[2] else ""
        pattern = "^" + re.escape(short[1]).replace(r"\*", f"{unless}.*") + "$"
    else:
        return _by_glob(scripts, word.partition(" ")[0])
    try:
        return [name for name in scripts if re.search(pattern, name)]
    except re.error:  # JavaScript has expressions that Python lacks.
        return [*scripts] if word.startswith("/") else []


def _by_glob(scripts: Mapping[str, str], pattern: str) -> list[str]:
    if not re.search(r"[*?{]", pattern):
        return [pattern] if pattern in scripts else []
    try:
        matches = globs.matcher(pattern.translate(_AS_PATH))
    except ValueError:
        return [*scripts]
    return [name for name in scripts if matches(name.translate(_AS_PATH))]


def runner_of(words: Sequence[str]) -> Runner | None:
    rest = operands(words)
    if rest[:2] == ["bun", "test"] and not fans_out(words):
        return "bun"
    if rest and rest[0] in ("node", "tsx") and "--test" in words:
        return "node"
    for word in rest[: 2 if rest and rest[0] == "node" else 1]:
        match word.rpartition("/")[2].removesuffix(".js").removesuffix(".mjs").lstrip("_"):
            case "jest" | "vitest" | "mocha" as runner:
                return runner
    return None


def passed_on(scripts: Mapping[str, str], start: str, called: str) -> list[str]:
    """The words that a script gets from its callers, as in `npm run unit -- --ci`."""
    calls = (words for script in reached(scripts, start).values() for words in commands(script))
    return [
        word
        for words in calls
        if words[0] in MANAGERS and called in words
        for word in words[words.index(called) + 1 :]
    ]


def with_flags(script: str, flags: Sequence[str]) -> str | None:
    """The script with flags for its runner, ahead of any `--`, comment or bracket."""
    every = commands(script)
    place = max(range(len(every)), key=lambda at: (bool(runner_of(every[at])), at))
    words = every[place]
    ends = (at for at, word in enumerate(words) if word == "--" and runner_of(words[:at]))
    end = next(ends, len(words))
    wanted = [*every[:place], [*words[:end], *flags, *words[end:]], *every[place + 1 :]]
    places = [gap.start() for gap in re.finditer(r"[\s;)]|(?<![\s&|])[&|]|$", script)]
    tries = (f"{script[:at]} {shlex.join(flags)}{script[at:]}" for at in reversed(places))
    return next((text for text in tries if commands(text) == wanted), None)


def does_nothing(all_commands: Sequence[Sequence[str]]) -> bool:
    """Such as the placeholder that `npm init` writes."""
    return all(words[0] in _DOES_NOTHING for words in all_commands)


def for_tests(scripts: Mapping[str, str]) -> list[str]:
    """The scripts that may be a package's tests: `test`, or failing that, any that look the part."""
    if not does_nothing(list(expanded(scripts, "test"))):
        return ["test"]
    return [name for name in scripts if "test" in name or any(map(runner_of, expanded(scripts, name)))]


def calls_to_members(
    scripts: Mapping[str, str], name: str, settings: Sequence[str] = (), seen: Sequence[str] = ()
) -> Iterator[tuple[list[str], list[str]]]:
    """Each command by which a script runs something in the members, with the `NAME=value`s that reach it."""
    for words in commands(scripts.get(name, "")) if name not in seen else ():
        leading = takewhile(lambda word: is_launcher(word) or word == "export" or _SETTING.match(word), words)
        reaching = [*settings, *filter(_SETTING.match, leading)]
        if words[0] == "export":
            settings = reaching
        elif fans_out(words):
            yield words, reaching
        elif not set(_CALLERS).isdisjoint(words):
            for other in picked(scripts, words):
                yield from calls_to_members(scripts, other, reaching, (*seen, name))


def fans_out(words: Sequence[str]) -> bool:
    """Whether a command runs something in a workspace's members."""
    program = next(iter(operands(words)), "")
    own = words[: words.index("--")] if "--" in words else words
    flags = {word.partition("=")[0] for word in own}
    return program in _ORCHESTRATORS or (
        program not in ("node", "jest", "vitest", "mocha")
        and not flags.isdisjoint(MANAGERS)
        and (
            program in ("workspace", "workspaces", "recursive")
            or not flags.isdisjoint(_MEMBER_FLAGS)
            or {"npm", "-w"} <= flags
        )
    )


def names(words: Sequence[str], script: str) -> bool:
    return any(script in re.split("[=,]", word) for word in words)

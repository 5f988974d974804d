"""What a package's scripts run, as far as can be told without running them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal

from longrein._core.tables import table

Runner = Literal["node", "jest", "vitest", "mocha", "bun"]

_LAUNCHERS = ("npx", "bunx", "cross-env", "env", "c8", "nyc", "exec", "pnpm", "yarn", "--no-install", "--")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_DOES_NOTHING = ("echo", "true", ":", "exit", "printf")
_ORCHESTRATORS = ("turbo", "lerna", "nx", "wsrun")
_SETTING = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")
_MEMBER_FLAGS = ("--workspaces", "--workspace", "-ws", "--ws", "-r", "--recursive", "--filter", "-F")


def of(manifest: Mapping[str, Any]) -> dict[str, str]:
    return {name: script for name, script in table(manifest, "scripts").items() if isinstance(script, str)}


def commands(script: str) -> list[list[str]]:
    """The script's commands, as words."""
    lexer = shlex.shlex(script.replace("\n", ";"), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    found: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(";&|()"):
                found[-1].append(word)
            else:
                found.append([])
    except ValueError:
        return [script.split()]
    return [words for words in found if words]


def expanded(scripts: Mapping[str, str], name: str, seen: set[str] | None = None) -> Iterator[list[str]]:
    """Every command that running a script comes to, through its pre and post scripts and `npm run`."""
    seen = set() if seen is None else seen
    if name in seen:
        return
    seen.add(name)
    for words in (
        words for part in (f"pre{name}", name, f"post{name}") for words in commands(scripts.get(part, ""))
    ):
        called = (
            [word for word in words[1:] if word in scripts]
            if words[0] in (*_MANAGERS, "run-s", "run-p")
            and not (fans_out(words) or runner_of(words) == "bun")
            else []
        )
        for other in called:
            yield from expanded(scripts, other, seen)
        if not called:
            yield words


def runner_of(words: Sequence[str]) -> Runner | None:
    rest = [word for word in words if word not in _LAUNCHERS and not re.match(r"\w+=|-", word)]
    if rest[:2] == ["bun", "test"] and not fans_out(words):
        return "bun"
    if rest and rest[0] in ("node", "tsx") and "--test" in words:
        return "node"
    for word in rest[: 2 if rest and rest[0] == "node" else 1]:
        match word.rpartition("/")[2].removesuffix(".js").removesuffix(".mjs").lstrip("_"):
            case "jest" | "vitest" | "mocha" as runner:
                return runner
    return None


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
        leading = takewhile(lambda word: word in (*_LAUNCHERS, "export") or _SETTING.match(word), words)
        reaching = [*settings, *filter(_SETTING.match, leading)]
        if words[0] == "export":
            settings = reaching
        elif fans_out(words):
            yield words, reaching
        elif not {*_MANAGERS, "run-s", "run-p"}.isdisjoint(words):
            for other in (word for word in words if word in scripts):
                yield from calls_to_members(scripts, other, reaching, (*seen, name))


def fans_out(words: Sequence[str]) -> bool:
    """Whether a command runs something in a workspace's members."""
    program = next((word for word in words if word not in _LAUNCHERS and not re.match(r"\w+=|-", word)), "")
    own = words[: words.index("--")] if "--" in words else words
    flags = {word.partition("=")[0] for word in own}
    return program in _ORCHESTRATORS or (
        program not in ("node", "jest", "vitest", "mocha")
        and not flags.isdisjoint(_MANAGERS)
        and (
            program in ("workspace", "workspaces", "recursive")
            or not flags.isdisjoint(_MEMBER_FLAGS)
            or {"npm", "-w"} <= flags
        )
    )


def names(words: Sequence[str], script: str) -> bool:
    return any(script in re.split("[=,]", word) for word in words)

"""The steps behind a target of make or just. Neither is asked: even listing targets can run code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from longrein.verify._model.routine import UNKNOWN, ProjectFiles, RoutineStep, values_of, without_flags
from longrein.verify._project import layout

FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
TARGET = "(target)"
"""The program of a step that only says which target is reached."""

_ASSIGNMENT = r"(export +|override +)?([\w.-]+) *(\?|\+|:{0,2}|!)= *(.*)"
_VARIABLE = {"make": r"(?<!\$)\$[({]([^(){}]*)[)}]", "just": r"\{\{ *([^{}]*?) *\}\}"}
_FOLDER_FLAGS = ("-C", "--directory")
_FILE_FLAGS = ("-f", "--file", "--justfile")
_LONGEST_LINE = 20_000


@dataclass
class Recipes:
    needs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    variables: dict[str, str] = field(default_factory=lambda: {"MAKE": "make", "CURDIR": "."})
    exported: list[str] = field(default_factory=list)


def follow_recipes(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    tool, words = "just" if step.program == "just" else "make", step.words[1:]
    folder = layout.join(step.folder, next(iter(values_of(words, *_FOLDER_FLAGS)), "."))
    paths = (layout.join(folder, name) for name in values_of(words, *_FILE_FLAGS) or FILES[tool])
    if not (path := next((path for path in paths if path in files.paths), None)):
        return
    recipes = recipes_in(path, tool, files)
    operands = [w for w in without_flags(words, valued=(*_FOLDER_FLAGS, *_FILE_FLAGS)) if w[:1] != "-"]
    variables = recipes.variables | dict(word.split("=", 1) for word in operands if "=" in word)
    default = [target for target in recipes.needs if not target.startswith(".")][:1]
    targets = [word for word in operands if "=" not in word and not word.isdigit()] or default
    exported = {name: _filled(variables[name], tool, variables) for name in recipes.exported}
    basis = replace(step, folder=folder, env={**step.env, **exported})
    for target in _reached(recipes, targets):
        lines = [_filled(line, tool, variables).replace("$$", "$") for line in recipes.lines[target]]
        yield basis.running(TARGET, target)
        for text in ["\n".join(lines)] if "".join(lines).startswith("#!") else lines:
            may_fail = basis.may_fail or bool(re.match(r"[@+]*-", text))
            yield replace(basis, may_fail=may_fail).script(text.lstrip("@+-"), file=path)


def recipes_in(path: str, tool: str, files: ProjectFiles) -> Recipes:
    """With the files that it includes."""

    def included(found: re.Match[str]) -> str:
        names = (name.strip("\"'") for name in found[1].split())
        return "\n".join(files.text(layout.join(layout.folder_of(path), name)) for name in names)

    return _read(tool, re.sub(r"(?m)^(?:[-s]?include|import\??) +(.*)", included, files.text(path), count=20))


def _reached(recipes: Recipes, targets: Sequence[str]) -> list[str]:
    """These, and all that they need."""
    found = list(dict.fromkeys(targets))
    for target in found:
        needs = (_filled(need, "make", recipes.variables).split() for need in recipes.needs.get(target, ()))
        found += dict.fromkeys(name for names in needs for name in names if name not in found)
    return found


def _read(tool: str, text: str) -> Recipes:
    recipes, targets = Recipes(), list[str]()
    for line in text.replace("\\\n", " ").split("\n"):
        if line.startswith("\t" if tool == "make" else (" ", "\t")):
            for target in targets:
                recipes.lines[target].append(line.strip())
        elif assignment := re.fullmatch(_ASSIGNMENT, line := line.partition("#")[0].strip()):
            _assign(recipes, tool, *assignment.groups())
        elif rule := re.fullmatch(r"@?([^:\[\s][^:]*)::?(?!=)([^;=]*)(?:;(.*))?", line):
            targets = rule[1].split()[: 1 if tool == "just" else None]
            for name, default in re.findall(r"""[*+$]?(\w+)(?:=("[^"]*"|'[^']*'|\S+))?""", rule[1])[1:]:
                recipes.variables.update({name: default.strip("\"'")} if tool == "just" else {})
            for target in targets:
                recipes.needs[target] += rule[2].split()
                recipes.lines[target] += filter(None, [rule[3]])
    return recipes


def _assign(recipes: Recipes, tool: str, export: str | None, name: str, how: str, value: str) -> None:
    if tool == "just":
        value = value[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", value) else UNKNOWN
    if how == "+":
        value = f"{recipes.variables.get(name, '')} {value}"
    if how != "?" or name not in recipes.variables:
        recipes.variables[name] = UNKNOWN if how == "!" else value
    recipes.exported += [name] * (export or "").startswith("export")


def _filled(text: str, tool: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return variables.get(found[1], "" if found[1].isidentifier() and tool == "make" else UNKNOWN)

    for _ in range(8):  # A variable may name others, or itself.
        text = re.sub(_VARIABLE[tool], value, text)[:_LONGEST_LINE]
    return text

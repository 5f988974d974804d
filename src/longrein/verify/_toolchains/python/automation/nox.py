"""The commands of nox's sessions, read from the syntax of a noxfile. Listing them would run it."""

import ast
import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from longrein._core.tables import table
from longrein.verify._model.routine import UNKNOWN, ProjectFiles, RoutineStep, UnreadableError
from longrein.verify._project import layout

Constants = Mapping[str, ast.expr]


def follow_nox(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    text = files.text(path := layout.join(step.folder, "noxfile.py"))
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UnreadableError(path, error) from None
    constants = _constants(tree.body)
    names, tags = (
        _after(step.words, flags) for flags in (("-s", "-e", "--session", "--sessions"), ("-t", "--tags"))
    )
    if not (names or tags) and "nox.options.sessions" in constants:
        names = _words(constants["nox.options.sessions"], constants)
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        if (about := _session(function)) is not None and _is_chosen(function.name, about, names, tags):
            yield from _runs(function, step.script("", file=path), {**constants, **_constants(function.body)})


def _session(function: ast.FunctionDef) -> dict[str | None, object] | None:
    for decorator in function.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        if ast.unparse(call.func).rpartition(".")[2] == "session":
            return {keyword.arg: _literal(keyword.value) for keyword in call.keywords}
    return None


def _is_chosen(
    name: str, about: Mapping[str | None, object], names: Sequence[str], tags: Sequence[str]
) -> bool:
    name, own = str(about.get("name") or name), about.get("tags")
    if not (names or tags):
        return about.get("default") is not False
    is_named = any(each == name or each.startswith((f"{name}-", f"{name}(")) for each in names)
    is_guessed = name.startswith("test") and any(each.startswith("$") for each in names)
    return is_named or is_guessed or (isinstance(own, list) and any(tag in own for tag in tags))


def _runs(function: ast.FunctionDef, basis: RoutineStep, constants: Constants) -> Iterator[RoutineStep]:
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        options = {keyword.arg: _literal(keyword.value) for keyword in call.keywords}
        if method in ("run", "install") and "success_codes" not in options:
            words = [word for argument in call.args for word in _words(argument, constants)]
            env = {str(k): v for k, v in table(options, "env").items() if isinstance(v, str)}
            start = ("pip", "install") if method == "install" else ()
            yield replace(basis, words=(*start, *words), env={**basis.env, **env})


def _words(node: ast.expr, constants: Constants, depth: int = 0) -> list[str]:
    """As they are when the session is given no arguments."""
    match node if depth < 4 else None:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.Attribute(attr="posargs"):
            return []
        case ast.Starred(value=inner) | ast.BoolOp(op=ast.Or(), values=[_, inner]):
            return _words(inner, constants, depth)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [word for item in items[:50] for word in _words(item, constants, depth + 1)]
        case ast.Name(id=name) if name in constants:
            return _words(constants[name], constants, depth + 1)
    return [UNKNOWN]


def _constants(body: Sequence[ast.stmt]) -> Constants:
    return {ast.unparse(node.targets[0]): node.value for node in body if isinstance(node, ast.Assign)}


def _literal(node: ast.expr) -> object:
    with contextlib.suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None


def _after(words: Sequence[str], flags: Sequence[str]) -> list[str]:
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    starts = (at + 1 for at, word in enumerate(parts) if word in flags)
    return [word for at in starts for word in takewhile(lambda word: not word.startswith("-"), parts[at:])]

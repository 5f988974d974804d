"""The steps of shell text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise, takewhile

from longrein.verify._model.routine import UNKNOWN, ProjectFiles, RoutineStep, after_flags
from longrein.verify._project import layout
from longrein.verify._project.shell import separated

_KEYWORDS = ("if", "then", "else", "elif", "do", "!", "{", "time", "exec", "command", "env", "export", "-")
_SETTING = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_HERE_DOCUMENT = r"""(?ms)(?<!<)<<-? *["']?(\w+)["']?([^\n]*)\n.*?^\s*\1$"""
_SUBSTITUTION = r"\$\(([^()]*)\)|`([^`]*)`"


def follow_shell(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    """`sh -c TEXT`, or `sh FILE`."""
    rest = after_flags(step.words[1:], ["-o"])
    if rest and any(re.fullmatch(r"-\w*c", word) for word in step.words[: -len(rest)]):
        yield from _steps(rest[0], step, rest[2:])
    elif rest:
        yield from _of_file(step.running(*rest), files)


def follow_script(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    """A script that is started by its own path."""
    path = layout.join(step.folder, step.words[0])
    if "/" in step.words[0] and re.match(r"#!.*\b(?:ba|z|da)?sh\b", files.text(path)):
        yield from _of_file(step, files)


def _of_file(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    if text := files.text(path := layout.join(step.folder, step.words[0])):
        yield from _steps(text, step.script("", file=path), step.words[1:])


def _steps(script: str, basis: RoutineStep, arguments: Sequence[str]) -> Iterator[RoutineStep]:
    script = re.sub(_HERE_DOCUMENT, r"\2", script)
    never_fails = bool(re.search(r"(?m)^\s*set \+e", script) and re.search(r"\bexit 0\s*$", script))
    inner = [found[1] or found[2] or "" for found in re.finditer(_SUBSTITUTION, script)]
    commands = separated("\n".join([re.sub(_SUBSTITUTION, UNKNOWN, script), *inner]))
    env, folder, outer = dict(basis.env), basis.folder, list[str]()
    for at, (written, separator) in enumerate(commands):
        words = _expanded([*dropwhile(_KEYWORDS.__contains__, written)], env, arguments)
        settings = [found for found in takewhile(bool, map(_SETTING.fullmatch, words)) if found]
        own, words = {found[1]: found[2] for found in settings}, _without_redirections(words[len(settings) :])
        if not words:
            env |= own
        elif words[0] in ("cd", "pushd"):
            # A script's way to the project's top is seldom one that its text tells.
            folder = folder if not words[1:] or "$" in words[1] else layout.join(folder, words[1])
        elif words[0] == "popd":
            folder = basis.folder
        else:
            may_fail = basis.may_fail or never_fails or _is_forgiven(commands[at:])
            yield replace(basis, words=tuple(words), folder=folder, env=env | own, may_fail=may_fail)
        folder = outer.pop() if ")" in separator and outer else folder
        outer += [folder] * ("(" in separator)


def _is_forgiven(commands: Sequence[tuple[Sequence[str], str]]) -> bool:
    """The first of these, as by `|| true`, or as the condition of an `if` that fails nothing."""
    if list(commands[0][0][:1]) in (["if"], ["elif"]):
        branches = takewhile(lambda command: list(command[0]) != ["fi"], commands)
        return not any(
            re.search(r"\b(?:exit|return) [^0]|\bfalse$|\w=", " ".join(words)) for words, _ in branches
        )
    for (_, separator), (following, after) in pairwise(commands):
        if separator.startswith("||"):
            is_last = not after.startswith("&&") and "(" not in separator
            return list(following) == ["exit", "0"] or (
                is_last and "".join(following[:1]) in ("true", ":", "echo")
            )
        if not separator.startswith(("&&", "|")):
            break
    return False


def _expanded(words: Sequence[str], env: Mapping[str, str], arguments: Sequence[str]) -> list[str]:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[3]
        return env.get(name) or found[2] or env.get(name, "" if found[2] == "" else found[0])

    expanded: list[str] = []
    for word in words:
        text = re.sub(r"\$\{(\w+)(?::?[-=]([^}]*))?\}|\$(\w+)", value, word)
        if re.fullmatch(r"\$\{?[@*]\}?", word):
            expanded += arguments
        else:
            expanded += text.split() if text != word and not _SETTING.match(word) else [text]
    return expanded


def _without_redirections(words: Sequence[str]) -> list[str]:
    return [*takewhile(lambda word: not re.match(r"\d?[<>]", word), words)]

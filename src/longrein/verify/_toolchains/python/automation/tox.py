"""The commands of tox's environments, read from its config."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from longrein._core.tables import table
from longrein.verify._model.routine import UNKNOWN, ProjectFiles, RoutineStep, UnreadableError, values_of
from longrein.verify._project import layout

Sections = Mapping[str, Mapping[str, str]]

_PLACES = {
    "toxinidir": ".",
    "tox_root": ".",
    "envpython": "python",
    "env_python": "python",
    "/": "/",
    ":": ":",
}
_MOST_ENVIRONMENTS = 200
_LONGEST = 20_000


def follow_tox(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    if not (found := _config(step.folder, files)):
        return
    path, sections = found
    installed = (
        "src" if any(layout.contains(layout.join(step.folder, "src"), p) for p in files.paths) else "."
    )
    at = step.words.index("--") if "--" in step.words else len(step.words)
    for name in _chosen(step.words[:at], step.env, sections):
        environment = _ToxEnvironment(name, sections, step.words[at + 1 :], installed)
        if environment.lines("ignore_outcome") in (["true"], ["True"]):
            continue
        settings = (line.partition("=") for line in environment.lines("setenv", "set_env"))
        env = {key.strip(): value.strip() for key, equals, value in settings if equals}
        # Some leave the top only so that the installed package is the one that is imported.
        place = "".join(environment.lines("changedir", "change_dir"))
        folder = step.folder if re.search(r"\$|\.tox", place) else layout.join(step.folder, place)
        basis = replace(step, env={**step.env, **env}, folder=folder)
        yield basis.running("pip", "install", *environment.lines("deps"))  # For the versions that it names.
        yield from (basis.script(line, file=path) for line in environment.lines("commands") if line[0] != "-")


def _chosen(words: Sequence[str], env: Mapping[str, str], sections: Sections) -> list[str]:
    core = sections.get("tox") or sections.get("tox:tox", {})
    listed = _names(core.get("envlist") or core.get("env_list", ""))
    every = [*listed, *(n for s in sections if s.startswith("testenv:") for n in _names(s.partition(":")[2]))]
    joined = (word[2:] for word in words if re.match(r"-e\w", word))
    if named := ",".join([*values_of(words, "-e"), *joined]) or env.get("TOXENV"):
        return _names(re.sub(r"\$\{?\w+\}?", "py", named))
    if labels := values_of(words, "-m"):
        return [name for name in every if set(labels) & {*_ToxEnvironment(name, sections).lines("labels")}]
    # With tox-gh-actions, CI runs only the environments that have one of these factors.
    mapped = sections.get("gh-actions", sections.get("gh", {})).get("python", "")
    factors = values_of(words, "-f") or re.findall(r"[a-z][\w.]*", re.sub(r"(?m)^[^:=\n]*[:=]", "", mapped))
    chosen = [name for name in listed if not factors or set(factors) & {*name.split("-")}]
    return chosen or ["py"]


def _names(text: str) -> list[str]:
    """`py3{11,12}-django, lint` are three."""
    names, done = re.findall(r"(?:\{[^{}]*\}|[^,\s{}])+", re.sub("#.*", "", text)), list[str]()
    while names and len(done) < _MOST_ENVIRONMENTS:
        if group := re.search(r"\{([^{}]*)\}", name := names.pop(0)):
            names[:0] = (name.replace(group[0], part.strip(), 1) for part in group[1].split(","))
        else:
            done.append(name)
    return done


class _ToxEnvironment:
    def __init__(
        self, name: str, sections: Sections, arguments: Sequence[str] = (), installed: str = "."
    ) -> None:
        self._places = {**_PLACES, "envname": name, "env_name": name}
        self._places |= dict.fromkeys(("envsitepackagesdir", "env_site_packages_dir"), installed)
        self._name = name
        self._sections = sections
        self._arguments = arguments
        own = (s for s in sections if s.startswith("testenv:") and name in _names(s.partition(":")[2]))
        self._settings = {**sections.get("testenv", {}), **sections.get(next(own, ""), {})}

    def lines(self, *keys: str) -> list[str]:
        text = next((self._settings[key] for key in keys if key in self._settings), "")
        for _ in range(6):  # Substitutions nest.
            text = re.sub(r"(?m)(?<!\$)\{([^{}\n]*)\}(?![\w,.!{}-]*:\s)", self._value, text)[:_LONGEST]
        lines = (
            re.fullmatch(r"(?:([\w.!{},-]+):\s+)?(.*)", each.strip())
            for each in text.replace("\\\n", " ").split("\n")
        )
        return [line[2] for line in lines if line and line[2] and (not line[1] or self._meets(line[1]))]

    def _meets(self, condition: str) -> bool:
        factors = self._name.split("-")
        return any(
            all((factor.lstrip("!") in factors) != factor.startswith("!") for factor in way.split("-"))
            for way in _names(condition)
        )

    def _value(self, found: re.Match[str]) -> str:
        kind, _, rest = found[1].partition(":")
        if kind == "posargs":
            return shlex.join(self._arguments) or rest
        if kind == "env":
            return rest.partition(":")[2] if ":" in rest else UNKNOWN
        if other := re.fullmatch(r"\[(.*)\](\w+)", found[1]):
            return self._sections.get(other[1], {}).get(other[2], "")
        return self._places.get(found[1], UNKNOWN)


def _config(folder: str, files: ProjectFiles) -> tuple[str, Sections] | None:
    for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        text = files.text(path := layout.join(folder, name))
        if not text or not (name.startswith("tox") or re.search(r"\[tox:tox\]|tool\.tox\b", text)):
            continue
        try:
            if name.endswith(".toml"):
                native = table(tomllib.loads(text), *(("tool", "tox") if name == "pyproject.toml" else ()))
                if not isinstance(text := native.get("legacy_tox_ini", 0), str):
                    return path, _as_sections(native)
            (parser := configparser.ConfigParser(interpolation=None, strict=False)).read_string(text)
        except (ValueError, RecursionError, configparser.Error) as error:
            raise UnreadableError(path, error) from None
        return path, {section: dict(parser[section]) for section in parser.sections()}
    return None


def _as_sections(native: Mapping[str, Any]) -> Sections:
    named = {f"testenv:{name}": settings for name, settings in table(native, "env").items()}
    parts = {"tox": {"env_list": native.get("env_list")}, "testenv": native.get("env_run_base"), **named}
    return {
        name: {key: _as_text(value) for key, value in table(part).items()} for name, part in parts.items()
    }


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name}={text}" for name, text in value.items() if isinstance(text, str))
    if isinstance(value, list):
        return "\n".join(
            " ".join(map(_word, each)) if isinstance(each, list) else str(each) for each in value
        )
    return "" if value is None else str(value)


def _word(value: object) -> str:
    if isinstance(value, str):
        return value if "{" in value else shlex.quote(value)
    default = table(value).get("default", [])
    is_arguments = table(value).get("replace") == "posargs" and isinstance(default, list)
    return f"{{posargs:{' '.join(map(_word, default))}}}" if is_arguments else UNKNOWN

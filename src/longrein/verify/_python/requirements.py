"""The places besides `[project]` where requirements are written, read into pip's notation."""

import ast
import configparser
import contextlib
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.tables import table
from longrein._core.text import decode

_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--no-index")


@dataclass(kw_only=True)
class RequirementFiles:
    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    index_options: list[str] = field(default_factory=list)
    _seen: set[tuple[Path, bool]] = field(default_factory=set)

    def read(self, file: Path, *, constrains: bool = False) -> None:
        if (file.resolve(), constrains) in self._seen:
            return
        self._seen.add((file.resolve(), constrains))
        for whole in re.sub(r"\\\r?\n", " ", re.sub(r"(?m)(?:^|[ \t])#.*", "", text_of(file))).splitlines():
            line = whole.strip()
            if included := re.match(r"(?:--(r)equirement|--constraint|-(r)|-c)[\s=]*(\S+)", line):
                self.read(file.parent / included[3], constrains=not (included[1] or included[2]))
            elif line.startswith(_INDEX_OPTIONS):
                with contextlib.suppress(ValueError):
                    self.index_options += shlex.split(line)
            elif line:
                (self.constraints if constrains else self.requirements).append(re.split(r"\s+--", line)[0])


def from_setuptools(folder: Path) -> list[str]:
    """`install_requires`, where it is spelled out."""
    found: list[str] = []
    with contextlib.suppress(configparser.Error):
        parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
        parser.read_string(text_of(folder / "setup.cfg"))
        found += filter(None, parser.get("options", "install_requires").splitlines())
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text_of(folder / "setup.py"))):
            match node:
                case ast.keyword(arg="install_requires", value=ast.List(elts=items)):
                    found += [str(item.value) for item in items if isinstance(item, ast.Constant)]
    return found


def from_poetry(dependencies: Mapping[str, object]) -> Iterator[str]:
    """A constraint that pip has no way to say leaves just the name."""
    for name, value in dependencies.items():
        details = table(value)
        if name == "python" or details.get("optional"):
            continue
        wanted = details.get("version", value) if details.keys() <= {"version", "extras", "source"} else None
        parts = [_specifier(part.strip()) for part in wanted.split(",")] if isinstance(wanted, str) else [""]
        yield name + (",".join(parts) if all(parts) else "")


def text_of(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError:
        return ""


def _specifier(constraint: str) -> str:
    found = re.fullmatch(r"(\^|~=?|[<>=!]=|[<>]|=?)\s*((\d+(?:\.\d+)*)[\w.*+]*)", constraint)
    if not found:
        return ""
    operator, version, numbers = found[1], found[2], found[3].split(".")
    if operator == "^":
        kept = next((at for at, number in enumerate(numbers, 1) if number != "0"), len(numbers))
        return f">={version},=={'.'.join(numbers[:kept])}.*"
    if operator == "~":
        return f">={version},=={'.'.join(numbers[:2])}.*"
    return ("==" if operator in ("", "=") else operator) + version

"""The places besides `[project]` where requirements are written, read into pip's notation."""

import ast
import configparser
import contextlib
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from longrein._core.tables import table
from longrein._core.text import decode

_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--no-index")


@dataclass(frozen=True, kw_only=True)
class LocalProject:
    """A line that names a folder."""

    folder: Path
    extras: tuple[str, ...]
    marker: str
    editable: bool


@dataclass(kw_only=True)
class RequirementFiles:
    folder: Path
    """Where pip is started, and so where a relative path leads from."""
    local: list[LocalProject] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    """The lines that do not say which distribution they install."""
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
                if found := self._named(re.split(r"\s+--", line)[0]):
                    (self.constraints if constrains else self.requirements).append(found)
                else:
                    self.unnamed.append(line)

    def _named(self, line: str) -> str | None:
        """A path or an address as `name @ address`, if it says the name. A folder is noted instead."""
        option = re.match(r"(?:-e|--editable)[\s=]*", line)
        line = line[option.end() if option else 0 :]
        is_address = re.match(r"[a-z+]+:", line)
        if not (is_address or re.match(r"[./]|[^\s@;]*(?:/|\.(?:whl|zip|tar\.gz)\b)", line) or option):
            return line
        if not is_address and re.match(r"[\w.-]+(?:\[.*\])?\s*@", line):
            return line
        place, _, marker = line.partition("; " if is_address else ";")
        marker = f" ; {marker.strip()}" if marker else ""
        place, extras = re.findall(r"(?s)^(.*?)(\[[\w\s,.-]*\])?$", place.strip())[0]
        place, _, fragment = place.partition("#")
        egg = re.search(r"\begg=([\w.-]+)", fragment)
        if place.startswith("file:") or not is_address:
            path = (self.folder / (unquote(urlsplit(place).path) if is_address else place)).resolve()
            if path.is_dir():
                names = tuple(re.findall(r"[\w.-]+", extras))
                self.local.append(
                    LocalProject(folder=path, extras=names, marker=marker, editable=bool(option))
                )
                return None
            place = path.as_uri()
        archive = archive_name(unquote(place.rpartition("/")[2]))
        name = egg[1] if egg else archive and archive[0]
        inside = re.search(r"\bsubdirectory=[^&]+", fragment)
        place += f"#{inside[0]}" if inside else ""
        return f"{name}{extras} @ {place}{marker}" if name else None


def distribution_name(requirement: str) -> str | None:
    found = re.match(r"([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@(#\\])", requirement.strip())
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else None


def archive_name(file_name: str) -> tuple[str, str] | None:
    """The distribution and the version that a wheel or a source archive is named after."""
    found = re.fullmatch(r"([\w.-]+?)-(\d[^-]*?)(?:-.*\.whl|\.tar\.gz|\.zip)", file_name)
    return (found[1], found[2]) if found else None


def name_in_setuptools(folder: Path) -> str | None:
    """Where it is spelled out."""
    in_script = re.search(r"""(?s)\bsetup\(.*?\bname\s*=\s*["']([\w.-]+)["']""", text_of(folder / "setup.py"))
    found = (
        re.search(r"(?ms)^\[metadata\].*?^name\s*=\s*([\w.-]+)", text_of(folder / "setup.cfg")) or in_script
    )
    return found[1] if found else None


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
        extras = details.get("extras") if wanted else None
        chosen = f"[{','.join(map(str, extras))}]" if extras and isinstance(extras, list) else ""
        yield name + chosen + (",".join(parts) if all(parts) else "")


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

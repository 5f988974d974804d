"""What a Python project's files declare."""

import configparser
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein._core.tables import table
from longrein._core.text import decode

_TEST_GROUPS = ("test", "tests", "testing")
_REQUIREMENT_FILES = (
    "requirements.txt",
    *(
        pattern.format(name)
        for name in (*_TEST_GROUPS, "dev")
        for pattern in ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt")
    ),
    *(f"requirements/{name}.txt" for name in (*_TEST_GROUPS, "dev")),
    "tests/requirements.txt",
)
_INI_SECTIONS = {"setup.cfg": "tool:pytest", "tox.ini": "pytest"}
PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py")
SHARED_FILES = ("pyproject.toml", *_INI_SECTIONS)
"""Files that hold pytest's settings among others."""


@dataclass(frozen=True, kw_only=True)
class Project:
    name: str
    requirements: tuple[str, ...]
    """All that the tests need, as requirement strings."""
    test_extras: tuple[str, ...]
    test_groups: tuple[str, ...]
    is_package: bool
    requirement_files: tuple[str, ...]
    loose_requirements: tuple[str, ...]
    """Those that installing the package and its requirements files would not bring."""
    must_be_built: bool
    """Installing it may generate files, so its source alone may not import."""
    is_django: bool
    pytest_settings: str
    manifests: str
    """The text that the install depends on."""

    @property
    def needs(self) -> frozenset[str]:
        return frozenset(filter(None, map(distribution_name, self.requirements)))

    def install_arguments(self, folder: Path, siblings: Collection[str]) -> list[str]:
        """For `pip install`. A sibling comes from the tree, never from an index."""
        extras = f"[{','.join(self.test_extras)}]" if self.test_extras else ""
        return [
            *(["--editable", f"{folder}{extras}"] if self.is_package else []),
            *(word for name in self.requirement_files for word in ("--requirement", str(folder / name))),
            *(item for item in self.loose_requirements if distribution_name(item) not in (None, *siblings)),
        ]


def read_project(folder: Path) -> Project:
    """Raises `tomllib.TOMLDecodeError` for a broken pyproject.toml."""
    pyproject = tomllib.loads(_text(folder / "pyproject.toml"))
    declared, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    extras, groups = table(declared, "optional-dependencies"), table(pyproject, "dependency-groups")
    chosen_extras = _for_tests(extras)
    grouped = [item for name in _for_tests(groups) for item in _group(groups, name, frozenset())]
    poetry_groups = table(poetry, "group")
    grouped += [
        name for group in _for_tests(poetry_groups) for name in table(poetry_groups, group, "dependencies")
    ]
    grouped += table(poetry, "dev-dependencies")
    files = [name for name in _REQUIREMENT_FILES if (folder / name).is_file()]
    has_setup = (folder / "setup.py").is_file()
    if has_setup and not declared:
        chosen_extras = list(_TEST_GROUPS)  # Only running it would tell; pip just warns of the wrong ones.
    is_package = has_setup or "build-system" in pyproject
    direct = [
        *_strings(declared.get("dependencies")),
        *(r for e in chosen_extras for r in _strings(extras.get(e))),
    ]
    requirements = [*direct, *grouped, *(name for name in table(poetry, "dependencies") if name != "python")]
    requirements += [line for name in files for line in _requirement_lines(folder / name, set())]
    return Project(
        name=distribution_name(str(declared.get("name") or poetry.get("name") or "")) or folder.name,
        requirements=tuple(requirements),
        test_extras=tuple(chosen_extras),
        test_groups=tuple(_for_tests(groups)),
        is_package=is_package,
        requirement_files=tuple(files),
        loose_requirements=(*([] if is_package else direct), *grouped),
        must_be_built=has_setup or "version" in _strings(declared.get("dynamic")),
        is_django="DJANGO_SETTINGS_MODULE" in _text(folder / "manage.py"),
        pytest_settings="".join(
            [
                *(name + _text(folder / name) for name in PYTEST_FILES if (folder / name).is_file()),
                *(pytest_section(name, _text(folder / name)) for name in SHARED_FILES),
            ]
        ),
        manifests="\0".join(_text(folder / name) for name in ("pyproject.toml", "setup.py", "setup.cfg")),
    )


def pytest_section(file_name: str, text: str) -> str:
    """pytest's part of a shared settings file, in a form that can be compared."""
    try:
        if file_name == "pyproject.toml":
            section = table(tomllib.loads(text), "tool", "pytest")
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            name = _INI_SECTIONS[file_name]
            section = dict(parser[name]) if name in parser else {}
    except (tomllib.TOMLDecodeError, configparser.Error):
        return text
    return repr(section) if section else ""


def distribution_name(requirement: str) -> str | None:
    found = re.match(r"([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@(#\\])", requirement.strip())
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else None


def _for_tests(groups: Mapping[str, Any]) -> list[str]:
    return [name for name in _TEST_GROUPS if name in groups] or [name for name in ("dev",) if name in groups]


def _group(groups: Mapping[str, Any], name: str, outer: frozenset[str]) -> Iterator[str]:
    items = groups.get(name)
    for item in items if isinstance(items, list) and name not in outer else ():
        if isinstance(item, str):
            yield item
        elif included := table(item).get("include-group"):
            yield from _group(groups, str(included), outer | {name})


def _requirement_lines(file: Path, seen: set[Path]) -> Iterator[str]:
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    for line in map(str.strip, _text(file).splitlines()):
        if included := re.match(r"(?:-r|--requirement)[\s=]*(\S+)", line):
            yield from _requirement_lines(file.parent / included[1], seen)
        elif line and not line.startswith("#"):
            yield line


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _text(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError:
        return ""

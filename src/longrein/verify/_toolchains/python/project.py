"""What a Python project's files declare."""

import configparser
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein._core.tables import table
from longrein.verify._toolchains.python.requirements import (
    LocalProject,
    RequirementFiles,
    distribution_name,
    from_poetry,
    from_setuptools,
    name_in_setuptools,
    text_of,
)

_TEST_GROUPS = ("test", "tests", "testing")
REQUIREMENT_FILES = (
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
class PythonProject:
    name: str
    version: str | None
    """Of a package that spells it out."""
    requirements: tuple[str, ...]
    """All that the tests need, as requirement strings."""
    editable: Mapping[str, str]
    """For each of those that is to be installed so, the argument of pip's `--editable`."""
    constraints: tuple[str, ...]
    """They bound a version, and ask for nothing to be installed."""
    index_options: tuple[str, ...]
    test_extras: tuple[str, ...]
    test_groups: tuple[str, ...]
    has_manifest: bool
    is_package: bool
    requirement_files: tuple[str, ...]
    loose_requirements: tuple[str, ...]
    """Those that installing the package and its requirements files would not bring."""
    must_be_built: bool
    """Installing it may generate files or register plugins, so its source alone may not do."""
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


def read_project(folder: Path) -> PythonProject:
    """Raises `tomllib.TOMLDecodeError` for a broken pyproject.toml."""
    pyproject = tomllib.loads(text_of(folder / "pyproject.toml"))
    declared, poetry = table(pyproject, "project"), table(pyproject, "tool", "poetry")
    extras, groups = table(declared, "optional-dependencies"), table(pyproject, "dependency-groups")
    chosen_extras = _for_tests(extras)
    grouped = [item for name in _for_tests(groups) for item in _group(groups, name, frozenset())]
    poetry_groups = table(poetry, "group")
    for group in _for_tests(poetry_groups):
        grouped += from_poetry(table(poetry_groups, group, "dependencies"))
    grouped += from_poetry(table(poetry, "dev-dependencies"))
    files = [name for name in REQUIREMENT_FILES if (folder / name).is_file()]
    has_setup = (folder / "setup.py").is_file()
    if has_setup and not declared:
        chosen_extras = list(_TEST_GROUPS)  # Only running it would tell; pip just warns of the wrong ones.
    is_package = has_setup or "build-system" in pyproject
    direct = [
        *_strings(declared.get("dependencies")),
        *(r for e in chosen_extras for r in _strings(extras.get(e))),
    ]
    listed = RequirementFiles(folder=folder)
    for name in files:
        listed.read(folder / name)
    requirements = [*direct, *grouped, *from_poetry(table(poetry, "dependencies")), *from_setuptools(folder)]
    editable = {}
    for local in listed.local:
        itself, needed = _required_by(local, folder)
        requirements += [*needed, *([itself] if itself else [])]
        if itself and local.editable:
            editable[itself] = str(local.folder) + (f"[{','.join(local.extras)}]" if local.extras else "")
    version = declared.get("version") or poetry.get("version")
    manifests = (text_of(folder / name) for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    return PythonProject(
        name=_name(folder, pyproject) or folder.name,
        editable=editable,
        version=str(version) if version and is_package else None,
        requirements=(*requirements, *listed.requirements),
        constraints=tuple(listed.constraints),
        index_options=tuple(listed.index_options),
        has_manifest=bool(declared or poetry or is_package),
        test_extras=tuple(chosen_extras),
        test_groups=tuple(_for_tests(groups)),
        is_package=is_package,
        requirement_files=tuple(files),
        loose_requirements=(*([] if is_package else direct), *grouped),
        must_be_built=has_setup
        or "version" in _strings(declared.get("dynamic"))
        or (is_package and bool(declared.get("entry-points") or poetry.get("plugins"))),
        is_django="DJANGO_SETTINGS_MODULE" in text_of(folder / "manage.py"),
        pytest_settings=settings_for_pytest(folder),
        manifests="\0".join([*manifests, *listed.unnamed]),
    )


def settings_for_pytest(folder: Path) -> str:
    own = (name + text_of(folder / name) for name in PYTEST_FILES if (folder / name).is_file())
    return "".join([*own, *(pytest_section(name, text_of(folder / name)) for name in SHARED_FILES)])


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


def pytest_testpaths(folder: Path) -> list[str] | None:
    """None if pytest would look further up for its settings."""
    for name in (*PYTEST_FILES, *SHARED_FILES):
        text = text_of(folder / name)
        if name in SHARED_FILES:
            if not pytest_section(name, text):
                continue
        elif name == "conftest.py" or not (folder / name).is_file():
            continue
        found = re.search(r"(?m)^[ \t]*testpaths\s*[=:][ \t]*(\[[^\]]*\]|.*(?:\r?\n[ \t]+\S.*)*)", text)
        return re.findall(r"""[^\s,'"\[\]]+""", found[1]) if found else []
    return None


def _name(folder: Path, pyproject: Mapping[str, Any]) -> str | None:
    declared = table(pyproject, "project").get("name") or table(pyproject, "tool", "poetry").get("name")
    return distribution_name(str(declared or name_in_setuptools(folder) or ""))


def _required_by(local: LocalProject, folder: Path) -> tuple[str | None, list[str]]:
    """A line of the project in `folder` as a requirement, unless it is that project, and what it requires."""
    try:
        pyproject = tomllib.loads(text_of(local.folder / "pyproject.toml"))
    except tomllib.TOMLDecodeError:
        return None, []
    name, declared = _name(local.folder, pyproject), table(pyproject, "project")
    needed = [
        *_strings(declared.get("dependencies")),
        *(r for extra in local.extras for r in _strings(table(declared, "optional-dependencies").get(extra))),
        *from_poetry(table(pyproject, "tool", "poetry", "dependencies")),
        *from_setuptools(local.folder),
    ]
    needed = [
        item if ";" in item else item + local.marker for item in needed if distribution_name(item) != name
    ]
    if not name or folder.resolve().is_relative_to(local.folder):
        return None, needed
    return f"{name} @ {local.folder.as_uri()}{local.marker}", needed


def _for_tests(groups: Mapping[str, Any]) -> list[str]:
    return [name for name in _TEST_GROUPS if name in groups] or [name for name in ("dev",) if name in groups]


def _group(groups: Mapping[str, Any], name: str, outer: frozenset[str]) -> Iterator[str]:
    items = groups.get(name)
    for item in items if isinstance(items, list) and name not in outer else ():
        if isinstance(item, str):
            yield item
        elif included := table(item).get("include-group"):
            yield from _group(groups, str(included), outer | {name})


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []

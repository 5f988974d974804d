"""The source's tree stays one that a newcomer can read."""

import ast
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

import pytest

import longrein

pytestmark = pytest.mark.quick

SOURCE = Path(longrein.__file__).parent
TESTS = Path(__file__).parent
MODULES = [file for file in SOURCE.rglob("*.py") if not file.stem.startswith("__")]
# Released under the same name in two public packages.
PUBLIC_TWINS = {"Command", "Host", "RetryScheduled", "TextDelta", "ToolCompleted", "ToolStarted", "Usage"}


def test_no_folder_has_over_14_modules():
    sizes = Counter(str(file.parent.relative_to(SOURCE)) for file in MODULES)
    assert {folder: size for folder, size in sizes.items() if size > 14} == {}


def test_the_folders_of_the_tests_mirror_those_of_the_source():
    def named(folder):
        return "/".join(part.lstrip("_") for part in folder.parts)

    ours = {named(file.parent.relative_to(TESTS)) for file in TESTS.rglob("test_*.py")}
    assert ours - {named(file.parent.relative_to(SOURCE)) for file in MODULES} == {"release"}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for file in MODULES:
        for node in ast.parse(file.read_bytes()).body if file.parent.name != "injected" else ():
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(file.relative_to(SOURCE)))
    assert {name for name, files in homes.items() if len(files) > 1} == PUBLIC_TWINS


@pytest.mark.parametrize("package", ["agents", "memory", "verify"])
def test_each_internal_name_can_be_imported(package):
    internal = import_module(f"longrein.{package}._internal")
    block = next(
        node for node in ast.parse(Path(internal.__file__).read_bytes()).body if isinstance(node, ast.If)
    )
    for name in (alias.name for node in block.body for alias in node.names):
        assert getattr(internal, name) is not None
    assert not hasattr(internal, "unknown")

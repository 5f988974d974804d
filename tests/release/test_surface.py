"""Names, signatures, commands, keys and routes stay as they were released."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from longrein._channels.chat.commands import ACTIONS, COMMANDS
from longrein._channels.chat.extensions.bundled import git, github
from longrein._config import all_keys
from longrein._core.codes import CODES
from longrein._http.routes import ROUTES
from longrein.verify._project import project_file
from rig.faces import commands
from rig.surface import PACKAGES, Surface, exports

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[2]


def test_python_names_and_signatures(pinned):
    pinned("python", Surface().lines)


def test_a_public_signature_has_only_public_types():
    public = [value for _, value in exports()]
    assert {cls.__name__: where for cls, where in Surface().mentioned.items() if cls not in public} == {}


def test_every_public_name_is_explained():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    words = set(re.findall(r"\w+", manual))
    assert [name for name, _ in exports() if name.rpartition(".")[2] not in words] == []
    documented = [
        (name, value) for name, value in exports() if inspect.isclass(value) or inspect.isfunction(value)
    ]
    bare = [
        name
        for name, value in documented
        if (value.__doc__ or f"{value.__name__}(").startswith(f"{value.__name__}(")
    ]
    assert bare == []


def test_no_other_module_looks_public():
    package = Path(sys.modules["longrein"].__file__).parent
    folders = [package, *(package / name.partition(".")[2] for name in PACKAGES[1:])]
    modules = [file for folder in folders for file in (*folder.glob("[!_]*.py"), *folder.glob("[!_]*/"))]
    assert sorted(file for file in modules if file.is_dir() or file.suffix == ".py") == sorted(folders[1:])


def test_commands_and_flags(pinned):
    found = set()
    for name, context in commands().items():
        found.add(name)
        for parameter in context.command.params:
            found |= {f"{name} {line}" for line in _described(parameter)}
    pinned("commands", found)


def _described(parameter):
    if isinstance(parameter, click.Argument):
        yield f"<{'required' if parameter.required else 'optional'} argument>"
        return
    takes = "" if parameter.is_flag else f" {parameter.type.name.upper()}"
    facts = [*["repeatable"] * parameter.multiple, *["required"] * parameter.required]
    if not parameter.is_flag and isinstance(parameter.default, str | int | float):
        facts.append(f"default {parameter.default}")
    for flag in (*parameter.opts, *parameter.secondary_opts):
        yield f"{flag}{takes}{''.join(f', {fact}' for fact in facts)}"
        yield from (f"{flag}={choice}" for choice in getattr(parameter.type, "choices", ()))


def test_config_keys_and_variables(pinned):
    page = (ROOT / "docs/configuration.md").read_text()
    of_a_project = [*project_file.KEYS, *(f"checks.{key}" for key in project_file.CHECK_KEYS)]
    variables = re.findall(r"(?m)^- `(LONGREIN_\w+)`", page)
    source = "".join(file.read_text() for file in (ROOT / "src").rglob("*.py"))
    assert [name for name in variables if f'"{name}"' not in source] == []
    pinned("config", {*all_keys(), *variables, *(f"longrein.toml {key}" for key in of_a_project)})


def test_codes_stay_and_are_explained(pinned):
    codes = {code for call in _nodes_below("") for code in _codes_in(call)}
    listed = {code for group in CODES.values() for names in group for code in names.split()}
    assert codes - listed <= {""}
    files = (file for file in (ROOT / "src").rglob("*.py") if file.name != "codes.py")
    source = "".join(file.read_text() for file in files)
    assert [code for code in listed if f'"{code}"' not in source] == []
    pinned("codes", codes)


def _nodes_below(folder):
    files = (ROOT / "src/longrein" / folder).rglob("*.py")
    return [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]


def _codes_in(node):
    match node:
        case ast.keyword(arg="code", value=value) | ast.Assign(targets=[ast.Name(id="code")], value=value):
            options = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
        case ast.Call(
            func=ast.Attribute(attr="notice" | "_notice") | ast.Name(id="unverified"), args=[first, _]
        ):
            options = [first]
        case _:
            options = []
    values = [option.value for option in options if isinstance(option, ast.Constant)]
    return [value for value in values if isinstance(value, str)]


def test_chat_commands_and_the_actions_that_buttons_store(pinned):
    added = [
        keyword.value.value
        for node in _nodes_below("_channels/chat/extensions")
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_command"
        for keyword in getattr(node.args[0], "keywords", ())
        if keyword.arg == "name" and isinstance(keyword.value, ast.Constant)
    ]
    bundled = [
        f"{c.name} {sub.name}"
        for c in (*git.plugin.commands, *github.plugin.commands)
        for sub in c.subcommands
    ]
    names = [*(command.name for command in COMMANDS), *added, *bundled]
    pinned("chat", {*(f"/{name}" for name in names), *(f"button {name}" for name in ACTIONS)})


def test_http_routes(pinned):
    pinned("http", {" ".join(route) for route in ROUTES})


def test_a_plain_import_offers_every_name_to_completion_and_every_package():
    program = "import longrein; print({'run', 'Report'} <= {*dir(longrein)}, longrein.verify.check.__name__)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True check\n"

"""The builds of a repository and their packages, as `go list` sees them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein._core.tables import table, tables
from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.go.constraints import tags_to_test

_SOURCES = ("GoFiles", "CgoFiles", "TestGoFiles", "XTestGoFiles", "InvalidGoFiles")
_EMBEDS = ("EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles")
_EMBED_PATTERNS = ("EmbedPatterns", "TestEmbedPatterns", "XTestEmbedPatterns")
_IMPORTS = ("Imports", "TestImports", "XTestImports")
_TAGS = (__name__, "tags")
_STARTS_PROGRAMS = "os/exec"
_FIELDS = ",".join(("ImportPath", "Name", "Dir", "Standard", "DepOnly", "ForTest", "Match", "Error"))
# Only about a module, since a test may well print a network error of its own.
DOWNLOAD_FAILED = re.compile(
    r'@v\S+: (?:verifying [\w.]+: \S+ )?(?:Get "|reading \w+://|git \w|invalid version: git )'
    r"|module lookup disabled by GOPROXY=off|toolchain not available|go: download go\S+"
)


@dataclass(frozen=True, kw_only=True)
class GoBuild:
    """What one `go` command can test: a module, or the modules of a go.work."""

    root: str
    modules: Sequence[str]
    work: bool = False


@dataclass(frozen=True, kw_only=True)
class GoPackage:
    name: str
    folder: str
    own: bool
    """Otherwise it belongs to another build, and `replace` leads to it."""
    sources: frozenset[str]
    embeds: frozenset[str]
    needs: frozenset[str]
    """The repository's own packages, and never a published copy of one."""
    unresolved: bool
    has_embeds: bool
    is_program: bool
    tests_start_programs: bool


def environment(workspace: Workspace, root: str, *, work: bool) -> dict[str, str]:
    # Left to search for a go.work, go would find that of the checkout around a worktree.
    env = {"GOWORK": str(workspace.root / root / "go.work") if work else "off"}
    if "-mod=mod" in (flags := workspace.env.get("GOFLAGS", "")):
        env["GOFLAGS"] = flags.replace("-mod=mod", "-mod=readonly")
    if _TAGS not in workspace.notes:  # A copy goes by those of the tree.
        workspace.notes[_TAGS] = tags_to_test(workspace)
    if (tags := workspace.notes[_TAGS]) and "-tags" not in flags:
        env["GOFLAGS"] = f"{env.get('GOFLAGS', flags)} -tags={','.join(tags)}".strip()
    if not workspace.install and not workspace.is_copy:
        env["GOPROXY"] = "off"
    return env


def module_folders(workspace: Workspace) -> list[str]:
    manifests = (path for path in workspace.files if layout.named(path, ["go.mod"]) and is_source(path))
    return sorted(layout.folder_of(path) for path in manifests if (workspace.root / path).is_file())


def is_source(path: str) -> bool:
    return not layout.is_fixture(path) and {"vendor", "node_modules"}.isdisjoint(path.split("/"))


async def build_of(folder: str, workspace: Workspace) -> GoBuild:
    """A module that the go.work above it does not use stands alone."""
    above = (top for top in layout.upwards(folder) if (workspace.root / top / "go.work").is_file())
    if top := next(above, None):
        answer = await workspace.ask(
            ["go", "work", "edit", "-json"], top, environment(workspace, top, work=True)
        )
        uses = (use for document in _documents(answer) for use in tables(document.get("Use")))
        used = {_inside(workspace.root / top / use["DiskPath"], workspace) for use in uses}
        if folder in used:
            members = sorted(path for path in used if path and layout.contains(top, path))
            return GoBuild(root=top, modules=members, work=True)
    return GoBuild(root=folder, modules=[folder])


async def list_packages(build: GoBuild, workspace: Workspace) -> list[GoPackage]:
    fields = ",".join((_FIELDS, *_SOURCES, *_EMBEDS, *_EMBED_PATTERNS, *_IMPORTS))
    patterns = [f"./{layout.relative(f'{folder}/...', build.root)}" for folder in build.modules]
    argv = ["go", "list", "-e", "-deps", "-test", "-buildvcs=false", f"-json={fields}", *patterns]
    env = environment(workspace, build.root, work=build.work)
    answer = await workspace.ask(
        argv, build.root, env, code_for=lambda said: "install" if DOWNLOAD_FAILED.search(said) else "manifest"
    )
    listed = {
        entry["ImportPath"]: entry
        for entry in _documents(answer)
        if not entry.get("ForTest") and (entry.get("Match") or entry.get("DepOnly") or entry.get("Error"))
    }
    places = {name: _inside(Path(e["Dir"]), workspace) for name, e in listed.items() if e.get("Dir")}
    local = {name: place for name, place in places.items() if place and "vendor" not in place.split("/")}
    return [_package(name, listed, local) for name in local]


def _package(name: str, listed: Mapping[str, dict[str, Any]], local: Mapping[str, str]) -> GoPackage:
    entry, folder = listed[name], local[name]
    reached = {other for key in _IMPORTS for other in entry.get(key, ())}
    queue = list(reached)
    for other in queue:  # A package from elsewhere may lead back into the repository.
        found = listed.get(other, {})
        if not (found.get("Standard") or found.get("Match")):
            queue += (more := set(found.get("Imports", ())) - reached)
            reached |= more
    of_tests = {*entry.get("TestImports", ()), *entry.get("XTestImports", ())}
    helpers = (listed.get(other, {}) for other in of_tests - {name, *entry.get("Imports", ())})
    of_tests.update(*(helper.get("Imports", ()) for helper in helpers if not helper.get("Standard")))
    return GoPackage(
        name=name,
        folder=folder,
        own=bool(entry.get("Match")),
        sources=frozenset(layout.join(folder, file) for key in _SOURCES for file in entry.get(key, ())),
        embeds=frozenset(layout.join(folder, file) for key in _EMBEDS for file in entry.get(key, ())),
        needs=frozenset(other for other in reached if other in local),
        unresolved=any(table(listed.get(other), "Error") for other in (name, *reached)),
        has_embeds=any(map(entry.get, _EMBED_PATTERNS)),
        is_program=entry.get("Name") == "main",
        tests_start_programs=_STARTS_PROGRAMS in of_tests,
    )


def _inside(place: Path, workspace: Workspace) -> str | None:
    place, top = place.resolve(), workspace.root.resolve()
    return place.relative_to(top).as_posix() if place.is_relative_to(top) else None


def _documents(text: str) -> Iterator[dict[str, Any]]:
    """Go prints one indented object after another."""
    for document in re.split(r"(?m)^(?=\{)", text):
        try:
            if document.strip():
                yield table(json.loads(document))
        except ValueError:
            raise UnverifiableError("`go` did not describe the project in JSON.", code="manifest") from None

"""Projects that no toolchain can check. They are modules too, so that no other's tests vouch for them."""

from collections.abc import Iterator

from longrein._core.values import Reason
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._project import layout

_BUILD_TOOLS = (
    ("sbt", ("build.sbt",), (".java", ".kt", ".scala", ".groovy")),
    ("cmake", ("CMakeLists.txt",), (".c", ".cc", ".cpp", ".h", ".hpp")),
    ("dotnet", ("*.csproj", "*.fsproj"), (".cs", ".fs")),
    ("bundler", ("Gemfile",), (".rb",)),
    ("composer", ("composer.json",), (".php",)),
    ("mix", ("mix.exs",), (".ex",)),
    ("swift", ("Package.swift",), (".swift",)),
    ("dart", ("pubspec.yaml",), (".dart",)),
)


def survey(workspace: Workspace) -> Iterator[Module]:
    for tool, manifests, suffixes in _BUILD_TOOLS:
        sources = [path for path in workspace.files if path.endswith(suffixes)]
        for folder in layout.folders_with(workspace.files, manifests) if sources else ():
            if any(layout.contains(folder, path) for path in sources):
                message = f"longrein cannot check the {tool} project in {folder}."
                yield Module(
                    toolchain=tool,
                    path=folder,
                    name=workspace.name_of(folder),
                    suffixes=suffixes,
                    problem=Reason(code="unsupported", message=message),
                )

"""The languages that no toolchain can check."""

from longrein.verify._model.facts import Facts, ProjectKind, ToolCaches

BUILD_TOOLS = (  # Each with its manifests, and the endings of its sources.
    ("sbt", ("build.sbt",), (".java", ".kt", ".scala", ".groovy")),
    ("cmake", ("CMakeLists.txt",), (".c", ".cc", ".cpp", ".h", ".hpp")),
    ("dotnet", ("*.csproj", "*.fsproj"), (".cs", ".fs")),
    ("bundler", ("Gemfile",), (".rb",)),
    ("composer", ("composer.json",), (".php",)),
    ("mix", ("mix.exs",), (".ex",)),
    ("swift", ("Package.swift",), (".swift",)),
    ("dart", ("pubspec.yaml",), (".dart",)),
)
_SOURCES = (".c", ".cc", ".cpp", ".cs", ".rb", ".php", ".sh")

OTHERS = Facts(
    kinds={
        "Gemfile": ProjectKind("Ruby", {"test": "bundle exec rake test"}),
        "composer.json": ProjectKind("PHP", script_runner="composer"),
    },
    sources=(*_SOURCES, ".h", ".hpp", ".proto", ".graphql"),
    readers=(*_SOURCES, ".ex", ".exs", ".fs", ".swift", ".dart", ".bats"),
    linters=("shellcheck",),
    compilers={
        **dict.fromkeys(("cc", "c++", "gcc", "g++", "clang", "clang++"), (".c", ".cc", ".cpp", ".cxx")),
        "ghc": (".hs",),
        "swiftc": (".swift",),
    },
    recipes={"rake": ("Rakefile",)},
    caches=(ToolCaches("ccache", ("$CCACHE_DIR",)),),
)

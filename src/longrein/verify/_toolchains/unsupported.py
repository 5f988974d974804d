"""The languages that no toolchain can check."""

from longrein.verify._model.facts import Facts, ToolCaches

BUILD_TOOLS = (  # Each with its manifests, and the endings of its sources.
    ("sbt", ("build.sbt",), (".java", ".kt", ".scala", ".groovy")),
    ("dotnet", ("*.csproj", "*.fsproj"), (".cs", ".fs")),
    ("mix", ("mix.exs",), (".ex",)),
    ("swift", ("Package.swift",), (".swift",)),
    ("dart", ("pubspec.yaml",), (".dart",)),
)
_SOURCES = (".c", ".cc", ".cpp", ".cs", ".rb", ".php", ".sh")

OTHERS = Facts(
    test_commands={
        "build.sbt": "sbt test",
        "mix.exs": "mix test",
        "Package.swift": "swift test",
        **dict.fromkeys(("*.sln", "*.slnx", "*.csproj", "*.fsproj"), "dotnet test"),
        "pubspec.yaml": "dart test",
        "build.zig": "zig build test",
        "deno.json*": "deno test",
        "stack.yaml": "stack test",
        "*.cabal": "cabal test",
        "dune-project": "dune test",
        "meson.build": "meson test -C build",
        "MODULE.bazel": "bazel test //...",
        "build.xml": "ant test",
        "project.clj": "lein test",
        "rebar.config": "rebar3 eunit",
        "gleam.toml": "gleam test",
    },
    sources=(*_SOURCES, ".h", ".hpp", ".proto", ".graphql"),
    readers=(*_SOURCES, ".ex", ".exs", ".fs", ".swift", ".dart", ".bats"),
    linters=("shellcheck",),
    compilers={
        **dict.fromkeys(("cc", "c++", "gcc", "g++", "clang", "clang++"), (".c", ".cc", ".cpp", ".cxx")),
        "ghc": (".hs",),
        "swiftc": (".swift",),
    },
    caches=(ToolCaches("ccache", ("$CCACHE_DIR",)),),
)

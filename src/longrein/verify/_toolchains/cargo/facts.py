"""What is known of Rust without loading its toolchain."""

from longrein.verify._model.facts import CacheQuestion, Facts, NeededProgram, ProjectKind, ToolCaches, late

_CACHES = (  # Not all of CARGO_HOME: a program put there would outlive us.
    *("$HOME/.cargo/registry", "$HOME/.cargo/git", "$CARGO_HOME/registry", "$CARGO_HOME/git"),
    *("$CARGO_TARGET_DIR", "$SCCACHE_DIR"),
)
_METADATA = "cargo metadata --no-deps --format-version=1"

CARGO = Facts(
    name="cargo",
    load=late("cargo.toolchain:Cargo"),
    signs=(".rs", "Cargo.toml"),
    sources=(".rs",),
    readers=(".rs",),
    manifests=("Cargo.toml",),
    found_anywhere={"Cargo.toml": rb"\S"},
    outputs=("target",),
    kinds={
        "Cargo.toml": ProjectKind(
            "Rust", {"test": "cargo test", "lint": "cargo clippy", "build": "cargo build"}
        )
    },
    programs=(NeededProgram("cargo", "Install Rust to verify Cargo projects."),),
    causes=(r"^thread .* panicked at", r"^error(?:\[E\d+\])?: "),
    habits="cargo.habits:HABITS",
    own_commands=("cargo test", "cargo build", "cargo check"),
    test_commands={"Cargo.toml": "cargo test"},
    never_proven=("build.rs",),
    grammars={".rs": "cargo.proof.grammar:RUST"},
    with_tests_of={".rs": late("cargo.inline_tests:with_tests_of")},
    edits_tests={".rs": late("cargo.inline_tests:edits_tests")},
    snapshots=("*.snap",),
    caches=(ToolCaches("cargo", _CACHES),),
    questions=(CacheQuestion(_METADATA, ("Cargo.toml",), r'"target_directory":"(.*?)"'),),
    empty_project={"Cargo.toml": "[workspace]\n"},
)

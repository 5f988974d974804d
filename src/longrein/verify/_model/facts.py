"""What is known of a language without loading its toolchain.

Facts hold in every project, since a script may start any tool and a folder may be of any language.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longrein.verify._confinement.caches import UserSettings
    from longrein.verify._model.contract import Toolchain

ANY_TOOL = ""
Words = tuple[str, ...]


def resolved(name: str) -> Any:
    return resolve_name(f"longrein.verify._toolchains.{name}")


def late(name: str) -> Callable[..., Any]:
    """A function or class, as in `folder.module:Name`, that is imported when it is called."""
    return lambda *arguments: resolved(name)(*arguments)


@dataclass(frozen=True)
class NeededProgram:
    """One that `longrein doctor` looks for."""

    name: str
    remedy: str
    version: str = "--version"


@dataclass(frozen=True)
class ProjectKind:
    """How `longrein init` names a project, and the commands that it proposes for it."""

    language: str
    commands: Mapping[str, str] = field(default_factory=dict)  # By their aliases.
    own_copies: Mapping[str, str] = field(default_factory=dict)  # Where a project may keep a program.
    only_if_installed: bool = False  # Its programs are often only in an environment.
    script_runner: str | None = None  # What runs the file's `scripts`, unless a lockfile names another.


@dataclass(frozen=True)
class ToolCaches:
    """Where a tool may write while it is confined."""

    tool: str
    places: Words  # Each starts with a variable, as in `$HOME/.cache`.
    kept: Words = ()  # What stays read-only in them: settings, and programs that run outside any sandbox.
    started_by: Words = ()
    runs_on: str | None = None  # The program that shows it to be installed, if not its own.
    in_options: Callable[[Mapping[str, str]], Iterable[str]] = lambda env: ()
    # For a tool that cannot be asked: it runs code from its cache, or writes to it, before it answers.
    in_settings: "Callable[[UserSettings], Iterable[str]]" = lambda settings: ()


@dataclass(frozen=True)
class CacheQuestion:
    """A command that makes a tool print where its caches are."""

    command: str
    asked_for: Words  # The names of the files that show a project to use the tool.
    answer: str = r"(?m)^(/.*)$"
    below: str = ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Facts:
    """A toolchain needs only the first three."""

    name: str = ""
    load: "Callable[[], Toolchain] | None" = None
    signs: Words = ()  # The endings of the paths that call for it.

    # Its files
    sources: Words = ()  # Endings. A copy of the project gets such a file even if git ignores it.
    run_unbuilt: Words = ()  # Those of them that run as they are, so that even an ignored one is a change.
    readers: Words = ()  # The endings of the files whose strings may name what a test reads.
    path_patterns: Mapping[str, str] = field(default_factory=dict)  # For readers with paths outside strings.
    run_by_no_test: Words = ()
    built_in_docs: Words = ()  # The endings of the sources that are code even in a folder of documents.
    manifests: Words = ()  # Patterns for the names of files that may lead to a folder beside the project.
    lockfiles: Words = ()  # Patterns. If one changes, the installed packages are no longer the base's.
    declarations: Mapping[str, bytes] = field(default_factory=dict)  # What a project's manifest must hold.
    found_anywhere: Mapping[str, bytes] = field(default_factory=dict)  # Likewise, for a module in any folder.
    test_declarations: Mapping[str, bytes] = field(default_factory=dict)

    # What its tools leave behind
    outputs: Words = ()  # The names of the folders that a build fills.
    build_state: Words = ()  # The endings of what remembers a build, and would mislead that of other code.
    leftovers: Words = ()  # The endings of other folders that no person wrote.
    markers: Words = ()  # Files that show a folder to be a tool's.
    never_needed: Words = ()  # The endings of what no test misses.
    compiled_from: Words = ()  # The endings of sources whose output lies beside them, under the same stem.
    compiled_marks: Words = ()  # What may be added to that stem.

    # Its dependencies
    package_folders: Words = ()
    installed: Words = ()  # The names of the ignored files and folders that a worktree gets a copy of.
    # Likewise by a file inside the folder, with patterns for what in it holds the project's path.
    environments: Mapping[str, Words] = field(default_factory=dict)
    # For a folder's name: what mends a worktree's copy of it, and what lends it to an experiment.
    relinks: Mapping[str, Callable[[Path, Path, Path], None]] = field(default_factory=dict)
    mirrors: Mapping[str, Callable[[Path, Path, Path, Path], None]] = field(default_factory=dict)

    # Its programs
    kinds: Mapping[str, ProjectKind] = field(default_factory=dict)  # By the file at a project's top.
    test_commands: Mapping[str, str] = field(default_factory=dict)  # To suggest, by a pattern for a manifest.
    own_commands: Words = ()  # The starts of those that build or test, where its habits know of none.
    target_takers: Mapping[str, Words] = field(default_factory=dict)  # With their options that take a value.
    needs_preparing: bool = False  # Its tests run by hand only after an install, or with variables of ours.
    programs: tuple[NeededProgram, ...] = ()
    managers: Mapping[str, str] = field(default_factory=dict)  # The program that each lockfile calls for.
    launchers: Words = ()  # Words that may come before the real program of a command.
    linters: Words = ()
    test_runners: Words = ()  # Those without "test" in their names.
    parse_flags: Mapping[str, str] = field(default_factory=dict)  # Each keeps a program from running a file.
    compilers: Mapping[str, Words] = field(default_factory=dict)  # With the endings of their sources.
    recipes: Mapping[str, Words] = field(default_factory=dict)  # The files that a program runs unasked.
    module_flags: Mapping[str, str] = field(default_factory=dict)  # Each has a dotted name run such a file.
    script_runners: Mapping[str, Words] = field(default_factory=dict)  # Who runs a JSON file's `scripts`.

    # Its tests. The first three are regular expressions.
    test_definitions: Words = ()  # The start of a line that defines a test.
    table_names: Words = ()  # The start of a test's name, without the values of its row.
    placeholders: Words = ()  # In a title, for the values of a row.
    snapshots: Words = ()  # Patterns for the names of the files that hold what tests expect.
    settings_reach_down: bool = False  # Its settings files govern the modules below their folder too.
    compares_skips: bool = False  # Each skipped test runs on the base, and not only a file skipped whole.
    # For a settings file, whether its old and new form differ only in what a test has to ask for.
    fixture_files: Mapping[str, Callable[[bytes, bytes], bool]] = field(default_factory=dict)
    # For a module that tests documents: a file with the examples that it had, if it lost any.
    with_old_examples: Callable[[str, bytes, bytes | None], bytes | None] = lambda path, old, new: None
    causes: Words = ()  # Regular expressions for the line of its tools' output that says what went wrong.

    # Its automation
    habits: str = ""  # Named as for `late`.

    # Its proof
    grammars: Mapping[str, str] = field(default_factory=dict)  # By ending, each named as for `late`.
    never_proven: Words = ()  # Patterns for the names of sources that only build, declare or launch.
    # For an ending whose files hold code and tests: one file's code with the tests of another.
    with_tests_of: Mapping[str, Callable[[bytes, bytes], bytes]] = field(default_factory=dict)
    # Likewise: whether a test in the old form of a file is gone from the new, or differs there.
    edits_tests: Mapping[str, Callable[[bytes, bytes], bool]] = field(default_factory=dict)

    # Its confinement
    caches: tuple[ToolCaches, ...] = ()
    # The tools whose caches a command needs, where its program alone does not tell.
    caches_used: Callable[[str, Sequence[str]], set[str] | None] = lambda program, argv: None
    questions: tuple[CacheQuestion, ...] = ()
    empty_project: Mapping[str, str] = field(default_factory=dict)  # The files that they are asked among.
    writable: Words = ()  # Variables that name a folder which is no cache, but is written to.
    refused_writes: Words = ()  # Regular expressions for its tools' own words for a read-only folder.

"""The files that a test command names, itself or through the scripts that it runs."""

import contextlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from longrein._core.tables import table
from longrein._core.text import decode
from longrein.verify._model.contract import Workspace
from longrein.verify._project import layout
from longrein.verify._project.shell import commands, operands, with_inner
from longrein.verify._routine import recipes
from longrein.verify._toolchains.registry import known

_SHELLS = ("sh", "bash", "zsh", "dash")
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--directory", "--prefix", "--cwd")
_READ_UNNAMED = {**recipes.FILES, "task": ("Taskfile.yml",)}
_SHELL_FILES = ("*.sh", "*.bash", "*.mk", *(name for names in recipes.FILES.values() for name in names))
_NAMED_LIKE_A_CHECK = re.compile(
    r"(?i)(?<![a-z])(?:(?:run)?(?:test|check|spec|gate)s?|verify|smoke|e2e|ci)(?![a-z])"
)
_STARTS_TESTS = re.compile(r"(?i)(?<![a-z])(?:\w*(?<!la)tests?|specs?|check|verify)(?![a-z])")
_SAYS_OR_COMPARES = ("echo", "printf", "test", "[", "[[", "if")


class CommandFiles:
    def __init__(
        self, own: Iterable[Sequence[str]], folder: str, files: Collection[str], workspace: Workspace
    ) -> None:
        self._files = files
        self._workspace = workspace
        self._folders = [folder]
        self.shell_scripts: set[str] = set()
        self._own = list(with_inner(own))
        self._all = list(self._own)
        followed: set[str] = set()
        for words in self._all:  # It grows.
            self._note_folders(words)
            self._all += with_inner(c for script in self._scripts(words, followed) for c in commands(script))

    def words(self) -> frozenset[str]:
        return frozenset(part for words in self._all for part in _parts(words))

    def possible_tests(self) -> frozenset[str]:
        """All that the command names, but for what it plainly takes as the code under test.

        A pattern or a script reaches that code as well, so what only those name must look the part.
        """
        named = {path for words in self._own for path in self._paths(words) if path in self._files}
        reached = {
            re.sub(r"\$\w+|\$\{[^}]*\}", "*", path) for words in self._all for path in self._paths(words)
        }
        patterns = [path for path in reached if self._is_check(path)]
        patterns += (
            f"{path}/*"
            for path in reached.difference(self._folders)
            if _NAMED_LIKE_A_CHECK.fullmatch(path.rpartition("/")[2])
        )
        checks = {path for path in self._workspace.changed if patterns and layout.matches(path, patterns)}
        return frozenset(self._with_targets(named) | checks)

    def _is_check(self, path: str) -> bool:
        top = self._folders[0]
        inside = layout.relative(path, top) if layout.contains(top, path) else path
        return bool(_NAMED_LIKE_A_CHECK.search(inside))

    def _note_folders(self, words: Sequence[str]) -> None:
        for before, word in pairwise(words):
            if before in _CHANGES_FOLDER:
                entered = (layout.join(start, word) for start in (self._folders[0], self._folders[-1]))
                self._folders = list(dict.fromkeys([*self._folders, *entered]))

    def _paths(self, words: Sequence[str]) -> Iterator[str]:
        """From each folder that it may be in by then."""
        parts, endings = _without_code(words), known().module_flags
        unnamed = {**_READ_UNNAMED, **known().recipes}
        parts += [word.replace(".", "/") + endings[flag] for flag, word in pairwise(parts) if flag in endings]
        for part in parts:
            for name in unnamed.get(part, [re.sub(r"^(?:.*(?:\$\w+|[)}]))?/", "", part)]):
                yield from (layout.join(folder, name) for folder in self._folders)

    def _with_targets(self, paths: set[str]) -> set[str]:
        """A link stands for the file that it leads to."""
        root = self._workspace.root
        links = (root / path for path in paths if (root / path).is_symlink() and (root / path).exists())
        return paths | {self._workspace.from_top(link.resolve()) for link in links}

    def _scripts(self, words: Sequence[str], followed: set[str]) -> Iterator[str]:
        """The shell text that a command runs, less what has been followed before."""
        for path in [path for path in self._paths(words) if path in self._files and path not in followed]:
            followed.add(path)
            text = self._read(path)
            is_shell = layout.named(path, _SHELL_FILES) or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text)
            if is_shell or _is_run_as_shell(path, words):
                self.shell_scripts.add(path)
                self._folders = list(dict.fromkeys([*self._folders, layout.folder_of(path)]))
                yield re.sub(r"(?m)^\t[@+-]+", "", text)
        manifests = (name for name, runners in known().script_runners.items() if set(runners) & set(words))
        for manifest in [layout.join(folder, name) for name in manifests for folder in self._folders]:
            with contextlib.suppress(ValueError, RecursionError):
                scripts = table(json.loads(self._read(manifest)), "scripts")
                for name in scripts.keys() & _with_hooks(words):
                    if (key := f"{manifest}\0{name}") not in followed:
                        followed.add(key)
                        yield str(scripts[name])

    def _read(self, path: str) -> str:
        with contextlib.suppress(OSError, ValueError):
            return decode((self._workspace.root / path).read_bytes())
        return ""


def runs_tests(script: str) -> bool:
    """Whether a shell script starts tests, and so is no part of the code that they test."""
    started = (words for words in with_inner(commands(script)) if words[0] not in _SAYS_OR_COMPARES)
    runners = known().test_runners
    return any(_STARTS_TESTS.search(w) or w.rpartition("/")[2] in runners for words in started for w in words)


def with_old_scripts(old: bytes, new: bytes, called: Collection[str]) -> bytes | None:
    """The new manifest with these scripts as they were. None if they still are."""
    with contextlib.suppress(ValueError, RecursionError):
        manifest = table(json.loads(new))
        before, after = table(json.loads(old), "scripts"), table(manifest, "scripts")
        restored = {name: before[name] for name in before.keys() & _with_hooks(called)}
        if any(after.get(name) != script for name, script in restored.items()):
            return json.dumps({**manifest, "scripts": {**after, **restored}}).encode()
    return None


def _with_hooks(names: Iterable[str]) -> set[str]:
    return {f"{when}{name}" for name in names for when in ("pre", "", "post")}


def _is_run_as_shell(path: str, words: Sequence[str]) -> bool:
    """Whatever its name, and even if it does not say so itself."""
    program, script, *_ = [*operands(words), "", ""]
    return program in (*_SHELLS, "source", ".") and script.rpartition("/")[2] == path.rpartition("/")[2]


def _without_code(words: Sequence[str]) -> list[str]:
    program = next(iter(operands(words)), "")
    parse_flag = "-n" if program in _SHELLS else known().parse_flags.get(program)
    if program in known().linters or parse_flag in words[1:2]:
        return []
    if program in known().compilers and (tests := [*filter(_is_compiled_test, words)]):
        return tests
    parts = _parts(words)
    return [part for before, part in zip(["", *parts], parts, strict=False) if before != "--include"]


def _is_compiled_test(word: str) -> bool:
    return "test" in word.lower() and any(map(word.lower().endswith, known().compilers.values()))


def _parts(words: Sequence[str]) -> list[str]:
    """A path may be joined to a flag, a variable, a redirection or a backquote."""
    return [part for word in words for part in re.split("[=<>`]", word) if part]

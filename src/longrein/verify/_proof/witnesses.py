"""Which tests can reach a piece of changed code, and which of them are likeliest to notice a fault in it."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from longrein.verify._lab.lab import Lab
from longrein.verify._model.identity import TestId
from longrein.verify._model.readings import Footprint
from longrein.verify._run.runner import ModuleRun
from longrein.verify._syntax.comparison import ChangedFunction
from longrein.verify._syntax.outline import Statement, lines_of

Selection = tuple[TestId, ...]
_LIKELY_FILES = 2
_FEW_TESTS = 100
_MOST_FILES_READ = 2000


class Witnesses:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._changed = set(lab.subject.changed)
        self._runs = {
            name: run for name, run in lab.current.modules.items() if run.judgement.evidence != "none"
        }
        self._text = functools.cache(self._read)
        self._around = functools.cache(self._runs_around)
        self._passed = functools.cache(self._passed_around)
        self.reaching = functools.cache(self._reaching)
        self.rounds = functools.cache(self._rounds)

    def everyone(self, path: str) -> Selection:
        """Whole modules."""
        return tuple(TestId(module=run.module.id, file=None, name=None) for run in self._around(path))

    def ran(self, path: str, statement: Statement) -> bool | None:
        """By the verdict's own run. None if that cannot tell."""
        footprints, is_whole = self._footprints(path)
        lines = lines_of(statement.node)
        if not any(line in footprint.lines for footprint in footprints for line in lines):
            return False if is_whole else None
        return True if statement.has_its_own_line else None

    def _reaching(self, change: ChangedFunction, site: Statement | None) -> set[TestId] | None:
        """None if any test may. A file's top level runs once, for all of them."""
        path = change.file.path
        footprints, is_whole = self._footprints(path)
        lines = lines_of(site.node) if site and change.function.node else ()
        groups = [found.lines[line] for found in footprints for line in lines if line in found.lines]
        if not (is_whole and groups and all(groups)):
            return None
        named = {test for group in groups for test in group}
        files = {(test.module, test.file) for test in named if not test.is_single}
        return {
            test for test in self._passed(path) if test in named or (test.module, test.file) in files
        } or None

    def _rounds(self, change: ChangedFunction, site: Statement | None) -> list[Selection]:
        """Together, all the tests that can reach it."""
        path = change.file.path
        reaching = self.reaching(change, site)
        candidates = [test for test in self._passed(path) if reaching is None or test in reaching]
        by_file = self._ranked(change, candidates)
        if reaching is None:
            likely = tuple(test for score, tests in by_file[:_LIKELY_FILES] if score for test in tests)
            return (
                [likely, self.everyone(path)] if 0 < len(likely) < len(candidates) else [self.everyone(path)]
            )
        ordered = tuple(test for _, tests in by_file for test in tests)
        first = min(sum(len(tests) for _, tests in by_file[:_LIKELY_FILES]), _FEW_TESTS)
        # A test that never runs the line may still read what it left, in a cache for instance.
        return [part for part in (ordered[:first], ordered[first:], self.everyone(path)) if part]

    def _ranked(self, change: ChangedFunction, tests: Sequence[TestId]) -> list[tuple[int, list[TestId]]]:
        """By files, since a runner loads those whole."""
        path, name = change.file.path, change.function.short_name
        place = PurePosixPath(path)
        stem = _plain(place.parent.name if place.stem in ("index", "mod", "__init__") else place.stem)
        owners = {module.id for module in self._lab.graph.owners(path)}
        mention = re.compile(rf"\b{re.escape(name)}\b".encode(errors="replace")) if name else None

        def by_name(test: TestId) -> int:
            said = _plain(f"{test.file} {test.name}")
            return 2 * bool(stem and stem in said) + 2 * bool(len(name) > 2 and _plain(name) in said)

        groups = defaultdict(list)
        for test in tests:
            groups[test.module, test.file].append(test)
        ranked = []
        for (module, file), own in groups.items():
            own.sort(key=by_name, reverse=True)
            is_read = file and mention and len(groups) <= _MOST_FILES_READ
            score = by_name(own[0]) + 4 * (file in self._changed)
            score += 3 * bool(is_read and mention and mention.search(self._text(file)))
            ranked.append((score + 2 * bool(score and module in owners), own))
        return sorted(ranked, key=lambda pair: (-pair[0], len(pair[1])))

    def _runs_around(self, path: str) -> list[ModuleRun]:
        graph = self._lab.graph
        ids = {choice.module.id for choice in graph.choose([path])}
        return [run for name, run in self._runs.items() if name in ids] or list(self._runs.values())

    def _passed_around(self, path: str) -> list[TestId]:
        return list(
            {test: None for run in self._around(path) for test in run.tests("passed") if test.is_single}
        )

    def _footprints(self, path: str) -> tuple[list[Footprint], bool]:
        by_run = [
            [found for found in run.footprints or () if found.path == path] for run in self._around(path)
        ]
        is_whole = all(own and all(found.is_whole for found in own) for own in by_run)
        return list({id(found): found for own in by_run for found in own}.values()), is_whole

    def _read(self, path: str) -> bytes:
        file = self._lab.workspace.root / path
        return file.read_bytes() if file.is_file() else b""


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()

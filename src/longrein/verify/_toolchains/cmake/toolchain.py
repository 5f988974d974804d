"""Each outermost CMake project is a module. It is built outside the tree, in a folder that is kept."""

import re
import shutil
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.disk.stamps import touched_at
from longrein._core.disk.state import folder_key, prepare
from longrein._core.tables import tables
from longrein._core.text import decode, listing
from longrein._core.values import Reason
from longrein.verify._model.contract import BuildJob, Check, Module, Workspace
from longrein.verify._model.readings import Results
from longrein.verify._project import layout
from longrein.verify._run.causes import cause_of
from longrein.verify._toolchains.reports.junit import read_junit
from longrein.verify._toolchains.reports.report_files import new_report, read_json

_MANIFEST = "CMakeLists.txt"
_SLACK = 10**8  # Nanoseconds by which a write may set one of a file's two times before the other.
_COMPILED = (".c", ".cc", ".cpp", ".cxx")
_SUFFIXES = (*_COMPILED, ".h", ".hh", ".hpp", ".hxx", ".cmake", _MANIFEST)
_ENABLES_TESTS = rb"(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest\b)"
_TEST_OPTION = r"(?:\w*_)?(?:BUILD|ENABLE|WITH)?_?(?:UNIT_?)?TEST(?:S|ING)?|\w*BuildTests"
_ON_THIS_MACHINE = (
    r"Could NOT find|Could not find (?:a package|toolchain)|No CMAKE_\w+_COMPILER|or higher is required"
    r"|Compatibility with CMake|Failed to clone|downloading .* failed|required packages were not found"
)


class CMake:
    name = "cmake"
    settings_files = (_MANIFEST, "*.cmake")

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        folders = layout.folders_with(workspace.files, [_MANIFEST])
        tops = [f for f in folders if not any(up in folders for up in [*layout.upwards(f)][1:])]
        return [self._module(top, workspace) for top in tops]

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        source, report = workspace.root / job.root, new_report(workspace, "ctest.xml")
        build = workspace.scratch / folder_key(source)
        if not workspace.is_copy:
            build = prepare(workspace.state) / "environments" / f"cmake-{folder_key(source)}"
        options = [f"-D{name}=ON" for name in _test_options(job.root, workspace)]
        configure = [
            "cmake",
            "-S",
            str(source),
            "-B",
            str(build),
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            *options,
        ]
        if not workspace.install and not workspace.is_copy:
            configure.append("-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
        is_stale = _is_stale(stamp := build.with_name(f"{build.name}.began"), workspace)
        stamp.parent.mkdir(parents=True, exist_ok=True)
        if is_stale:
            shutil.rmtree(build, ignore_errors=True)
        stamp.touch()
        yield Check(kind="build", label="cmake", argv=configure, excuse=_excuse)
        jobs = str(workspace.executor.jobs)
        yield Check(
            kind="build", label="cmake --build", argv=["cmake", "--build", str(build), "--parallel", jobs]
        )
        if workspace.build_only:
            return
        names = [re.escape(str(test.name)) for test in workspace.chosen_in(*job.test)]
        chosen = ["-R", f"^({'|'.join(names)})$"] if names else []
        yield Check(
            kind="test",
            label="ctest",
            argv=[
                "ctest",
                "--test-dir",
                str(build),
                "--output-on-failure",
                "--output-junit",
                str(report),
                *chosen,
            ],
            read=lambda output: _read(report, build, job, workspace),
        )

    def is_test(self, path: str) -> bool:
        return False

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        """A change may add to the build. It is put back only if it took away a line about tests."""
        before, after = (_about_tests(decode(data or b"")) for data in (old, new))
        return new if before <= after and not _silencing(after - before) else old

    def _module(self, top: str, workspace: Workspace) -> Module:
        if any(workspace.file_has(path, _ENABLES_TESTS) for path in _scripts(top, workspace)):
            return Module(toolchain=self.name, path=top, name=workspace.name_of(top), suffixes=_SUFFIXES)
        problem = Reason(code="unsupported", message=f"The CMake project in {top} has no tests for CTest.")
        return workspace.unchecked(self.name, top, problem, suffixes=_SUFFIXES, implied=True)


def _scripts(top: str, workspace: Workspace) -> Iterator[str]:
    inside = (path for path in workspace.files if layout.contains(top, path) and not layout.is_vendored(path))
    return (path for path in inside if path.endswith((_MANIFEST, ".cmake")))


def _test_options(top: str, workspace: Workspace) -> list[str]:
    """Those of the project that switch its tests on."""
    texts = (
        decode((workspace.root / p).read_bytes())
        for p in _scripts(top, workspace)
        if (workspace.root / p).is_file()
    )
    declared = (name for text in texts for name in re.findall(r"(?im)^\s*option\s*\(\s*(\w+)", text))
    wanted = (name for name in declared if re.fullmatch(_TEST_OPTION, name, re.IGNORECASE))
    return sorted(
        {"BUILD_TESTING", *(n for n in wanted if not re.search("(?i)skip|disable|no_|fuzz|cuda|valgrind", n))}
    )


def _is_stale(stamp: Path, workspace: Workspace) -> bool:
    """A file that was moved or restored keeps its old time, and would not be compiled again."""
    if not stamp.exists():
        return True
    began = stamp.stat().st_mtime_ns
    # Its cache would keep an option's old default.
    if any(
        (touched_at(workspace.root / p) or 0) >= began
        for p in workspace.files
        if p.endswith((_MANIFEST, ".cmake"))
    ):
        return True
    statuses = (file.stat() for path in workspace.files if (file := workspace.root / path).is_file())
    return any(
        status.st_ctime_ns >= began and status.st_mtime_ns < status.st_ctime_ns - _SLACK
        for status in statuses
    )


def _about_tests(text: str) -> set[str]:
    commands = re.findall(r"\w+\s*\([^()]*\)", re.sub("#.*", "", text))
    return {
        " ".join(c.split())
        for c in commands
        if re.match(r"(?i)\w*test|add_subdirectory|if|return|option", c) and re.search("(?i)test|return", c)
    }


def _silencing(commands: set[str]) -> bool:
    return any(
        re.search(r"(?i)^return|DISABLED|WILL_FAIL|SKIP_|PASS_REGULAR", command) for command in commands
    )


def _read(report: Path, build: Path, job: BuildJob, workspace: Workspace) -> Results | None:
    found = read_junit([report] if report.exists() else [], workspace)
    if found is None:
        return None
    # CTest gives each name as its class too, which elsewhere stands for a class that failed as a whole.
    cases = [
        replace(c, name=(c.name or "")[: len(c.name or "") // 2] or None, fatal=False) for c in found.cases
    ]
    return replace(found, cases=cases, doubt=found.doubt or _uncompiled(build, job, workspace))


def _uncompiled(build: Path, job: BuildJob, workspace: Workspace) -> Reason | None:
    compiled = {
        workspace.from_top(str(e.get("file"))) for e in tables(read_json(build / "compile_commands.json"))
    }
    changed = (p for p in workspace.changed if p.endswith(_COMPILED) and layout.contains(job.root, p))
    left_out = [
        p for p in changed if p not in compiled and (workspace.root / p).is_file() and not layout.is_sample(p)
    ]
    left_out = [
        path
        for path in left_out
        if not any(
            workspace.file_has(
                other, rb'#\s*include\s*"[^"\n]*%b"' % re.escape(Path(path).name.encode(errors="replace"))
            )
            for other in compiled
        )
    ]
    if not (compiled and left_out) or workspace.is_copy:
        return None
    return Reason(
        code="unsupported", message=f"CMake does not compile {listing(left_out)} with its default options."
    )


def _excuse(exit_code: int, output: str) -> Reason | None:
    if re.search(_ON_THIS_MACHINE, output):
        return Reason(code="install", message=f"cmake lacks something on this machine: {cause_of(output)}")
    return None

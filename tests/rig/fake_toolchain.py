"""A toolchain that needs no build tool, and short ways to write the values of the contract.

A folder with a `project.fake` is a module; that file is TOML, and may have `needs`. Other `.fake` files are
Python, and run in this process: first the code of a module and of those that it needs, then each
`test_*.fake`, all in one namespace. A `fake.ini` lists tests to leave out. A line that ends in `# never`
counts as not run. Code and tests can use:

    skip()        in a test, or while its file loads
    die()         the runner is killed
    exists(path)  from the module's folder
    first_run     whether no test of the module has run in the project's own tree before
"""

import sys
import tomllib

from longrein.verify._model.contract import Check, Module
from longrein.verify._model.facts import Facts
from longrein.verify._model.readings import Case, FileCoverage, Results
from longrein.verify._project import layout
from longrein.verify._toolchains import registry

MANIFEST, SETTINGS = "project.fake", "fake.ini"
RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a - b\n"
TESTS = "def test_add():\n    assert add(2, 3) == 5\ndef test_zero():\n    assert add(2, 0) == 2\n"
CALCULATOR = {MANIFEST: "", "calc.fake": RIGHT, "test_calc.fake": TESTS}


def install(monkeypatch):
    toolchain = FakeToolchain()
    facts = Facts(name="fake", load=lambda: toolchain, signs=(".fake",), test_definitions=("def test",))
    monkeypatch.setattr(registry, "TOOLCHAINS", (*registry.TOOLCHAINS, facts))


def project(folder, files, needs=()):
    """The files of a module in that folder."""
    files = {**files, MANIFEST: f"needs = {list(needs)}"}
    return {layout.join(folder, name): text for name, text in files.items()}


def module(path, *needs, **more):
    fields = {"toolchain": "fake", "name": path, "suffixes": (".fake",)} | more
    return Module(path=path, needs=frozenset(needs), **fields)


def check(kind="test", **more):
    return Check(kind=kind, label="fake", **{"argv": ()} | more)


def case(outcome, name="test_it", file="test_it.fake", **more):
    return Case(name=name, file=file, outcome=outcome, **more)


def results(*cases, doubt=None):
    """A case may be given by its outcome alone."""
    whole = [case(one, f"test_{n}") if isinstance(one, str) else one for n, one in enumerate(cases)]
    return Results.of(whole, doubt)


class FakeToolchain:
    name = "fake"
    settings_files = (SETTINGS,)

    def __init__(self):
        self._ran = set()

    async def survey(self, workspace):
        def needs(folder):
            return tomllib.loads((workspace.root / folder / MANIFEST).read_text()).get("needs", ())

        folders = layout.folders_with(workspace.files, [MANIFEST])
        return [module(folder, *needs(folder), root=".") for folder in folders]

    async def checks(self, job, workspace):
        for built in job.build:
            if broken := [path for path in self._code(built, workspace) if not _compiles(path, workspace)]:
                yield check("build", modules=[built], argv=_exit(1, f"{broken[0]} does not compile"))
        if not workspace.build_only:
            yield [self._test(tested, job, workspace) for tested in job.test]

    def is_test(self, path):
        return layout.named(path, ["test_*.fake"])

    def with_old_settings(self, path, old, new):
        return old

    def _sources(self, owner, workspace):
        folders = layout.folders_with(workspace.files, [MANIFEST])
        own = sorted(layout.files_by_folder(folders, workspace.files)[owner.path])
        return [path for path in own if path.endswith(".fake") and not layout.named(path, [MANIFEST])]

    def _code(self, owner, workspace):
        return [path for path in self._sources(owner, workspace) if not self.is_test(path)]

    def _test(self, tested, job, workspace):
        folder, cases, status = workspace.root / tested.path, [], 0
        code = [path for built in job.build for path in self._code(built, workspace)]
        left_out = (folder / SETTINGS).read_text().split() if (folder / SETTINGS).exists() else ()
        names = {"skip": _skip, "die": sys.exit, "exists": lambda path: (folder / path).exists()}
        names["first_run"] = tested.id not in self._ran
        self._ran |= set() if workspace.is_copy else {tested.id}
        for path in code:
            exec((workspace.root / path).read_text(), names)
        try:
            for path in filter(self.is_test, self._sources(tested, workspace)):
                for found in _cases(path, workspace, names, left_out):
                    cases.append(found)
                    status |= found.outcome == "failed"
        except SystemExit:
            status = 137
        return check(
            modules=[tested],
            argv=_exit(status),
            read=lambda output: results(*cases),
            coverage=lambda: [_coverage(path, workspace) for path in code],
        )


class _SkipError(Exception):
    pass


def _skip():
    raise _SkipError


def _exit(status, output=""):
    return "sh", "-c", f'echo "$0"; exit {int(status)}', output


def _compiles(path, workspace):
    return _attempt(compile, (workspace.root / path).read_text(), path, "exec")[0] == "passed"


def _attempt(function, *arguments):
    try:
        function(*arguments)
    except _SkipError:
        return "skipped", ""
    except Exception as error:
        return "failed", repr(error)
    return "passed", ""


def _cases(path, workspace, names, left_out):
    outcome, message = _attempt(exec, (workspace.root / path).read_text(), names)
    tests = {name: names.pop(name) for name in list(names) if name.startswith("test_")}
    if outcome != "passed":
        yield case(outcome, path, path, message=message)
        return
    for name, test in tests.items():
        if name not in left_out:
            outcome, message = _attempt(test)
            yield case(outcome, name, path, message=message)


def _coverage(path, workspace):
    lines = enumerate((workspace.root / path).read_text().splitlines(), 1)
    return FileCoverage(path=path, lines={n: not line.endswith("# never") for n, line in lines if line})

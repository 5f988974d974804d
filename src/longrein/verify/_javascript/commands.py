"""The checks that build and test the packages of one job."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from longrein.verify import _layout
from longrein.verify._contract import Check, Job, Workspace
from longrein.verify._javascript import batching, managers, ordering, results, shells
from longrein.verify._javascript.packages import Package, Project
from longrein.verify._javascript.testing import ScriptRun, excuse, plan_tests

_LARGEST_BATCH = 50  # A batch has one time limit for all its members.


class Commands:
    def __init__(self, job: Job, project: Project, manager: managers.Manager, workspace: Workspace) -> None:
        self._job = job
        self._project = project
        self._manager = manager
        self._workspace = workspace
        self._modules = {module.path: module for module in job.build}
        self._unbuilt = {m.name for m in project.members if m.has_build or m.path not in self._modules}

    def builds(self) -> Iterator[list[Check]]:
        top = self._project.top
        # The order of `job.build` puts the undeclared first, each after what it needs.
        rest = [self._project.at[path] for path in self._modules]
        for module in self._job.undeclared:
            paths = [package.path for package in rest]
            if module.path in paths:
                end = paths.index(module.path) + 1
                yield from self._build_in_order(rest[:end])
                rest = rest[end:]
        yield from self._build_in_order(rest)
        if top.has_build and top.path not in self._modules:
            (check,) = self._checks(
                "build", [ScriptRun(module=self._job.test[0])], alone=[self._job.test[0].path]
            )
            yield [replace(check, label=" ".join(check.argv), folder=top.path, modules=())]

    def tests(self, test_files: Iterable[str]) -> list[Check]:
        packages = ((module, self._project.at[module.path]) for module in self._job.test)
        runs = [plan_tests(module, p, self._workspace) for module, p in packages if p.has_tests]
        # Only a report tells one member's tests from another's, and a runner that finds none may write none.
        with_tests = {folder for path in test_files for folder in _layout.upwards(path)}
        alone = {run.module.path for run in runs if not run.report or run.module.path not in with_tests}
        return self._checks("test", runs, alone)

    def _build_in_order(self, packages: Sequence[Package]) -> Iterator[list[Check]]:
        """The top's own build comes last, unless a member needs it: it usually bundles the members."""
        top = self._project.top
        last = [p for p in packages if p is top and not any(top.name in other.needs for other in packages)]
        for group in ([p for p in packages if p not in last], last):
            for stage in ordering.build_stages(group):
                yield self._checks("build", [ScriptRun(module=self._modules[p.path]) for p in stage])
                self._unbuilt -= {package.name for package in stage}

    def _checks(
        self, script: Literal["build", "test"], runs: Sequence[ScriptRun], alone: Collection[str] = ()
    ) -> list[Check]:
        shared = [run for run in runs if run.module.path not in alone and run.module.path != self._job.root]
        jobs = self._workspace.executor.jobs
        if (
            len(shared) <= jobs
            or self._manager is not managers.NPM
            or not shells.are_possible(self._workspace)
        ):
            shared = []
        batched = {run.module.path for run in shared}
        checks = [self._single(script, run) for run in runs if run.module.path not in batched]
        count = max(jobs, len(shared) // _LARGEST_BATCH + 1) if shared else 0
        for share in (shared[start::count] for start in range(count)):
            checks.append(
                batching.Batch(script, share, self._workspace).check()
                if share[1:]
                else self._single(script, share[0])
            )
        # A test that misses a sibling is only helped by building it if there is something to build.
        wanted = {m.name for m in self._project.members if script == "build" or m.has_build} & self._unbuilt
        return [replace(c, undeclared=lambda output: ordering.missing_names(output, wanted)) for c in checks]

    def _single(self, script: Literal["build", "test"], run: ScriptRun) -> Check:
        module, label = run.module, " ".join(self._manager.run(script))
        env = {**managers.script_environment(self._workspace), **run.env}
        if self._manager is managers.YARN:  # Later versions refuse a setting that they do not know.
            env["YARN_SCRIPT_SHELL"] = managers.shell(self._workspace)
        check = Check(
            kind="lint" if script == "test" and module.role == "lint" else script,
            label=label if module.path == self._job.root else f"{label} in {module.name}",
            argv=self._manager.run(script, run.flags),
            modules=[module],
            folder=module.path,
            env=env,
            known_runner=run.known_runner,
            coverage=run.coverage,
            excuse=excuse,
        )
        if script == "build":
            return check
        return replace(
            check, read=lambda output: (run.report and run.report()) or results.read_summary(output)
        )

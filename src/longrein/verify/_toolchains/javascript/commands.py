"""The checks that build and test the packages of one job."""

import os
import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from longrein.verify._model.contract import BuildJob, Check, Module, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript import build_order, scripts
from longrein.verify._toolchains.javascript.installs import managers
from longrein.verify._toolchains.javascript.packages import NodePackage, NodeProject
from longrein.verify._toolchains.javascript.runners import batches, shells
from longrein.verify._toolchains.javascript.runners.suite import ScriptRun, excuse, plan_tests, with_doubts

_BUILDS_MEMBERS = rb"\b(?:npm|pnpm|yarn)\W+(?:run\W+)?build\b"
_LARGEST_BATCH = 50  # A batch has one time limit for all its members.


class NodeCommands:
    def __init__(
        self, job: BuildJob, project: NodeProject, manager: managers.PackageManager, workspace: Workspace
    ) -> None:
        self._job = job
        self._project = project
        self._manager = manager
        self._workspace = workspace
        self._modules = {module.path: module for module in job.build}
        self._unbuilt = {m.name for m in project.members if m.has_build or m.path not in self._modules}

    def builds(self) -> Iterator[list[Check]]:
        top = self._project.top
        steps = [scripts.fans_out(words) for words in scripts.expanded(top.scripts, "build")]
        if top.is_top and top.has_build and any(steps) and not steps[0]:
            yield [self._top_build()]  # It prepares something for the members' builds.
        # The order of `job.build` puts the undeclared first, each after what it needs.
        rest = [self._project.at[path] for path in self._modules]
        for module in self._job.undeclared:
            paths = [package.path for package in rest]
            if module.path in paths:
                end = paths.index(module.path) + 1
                yield from self._build_in_order(rest[:end])
                rest = rest[end:]
        yield from self._build_in_order(rest)
        if top.has_build and top.path not in self._modules and not self._top_only_builds_members():
            yield [self._top_build()]

    def tests(self, test_files: Iterable[str]) -> Iterator[list[Check]]:
        top, at = self._project.top, self._project.at
        owned = layout.files_by_folder(at, test_files)
        runs = [self._test(m, owned[m.path]) for m in self._job.test if at[m.path].has_tests]
        # Only a report tells one member's tests from another's, and a runner that finds none may write none.
        alone = {
            run.module.path
            for run in runs
            if not run.may_share or not owned[run.module.path] or run.script != "test"
        }
        # A top that calls its members may prepare something for them, and must not run them while we do.
        if any(scripts.calls_to_members(top.scripts, "test")):
            yield self._checks("test", [run for run in runs if run.module.path == top.path])
            runs = [run for run in runs if run.module.path != top.path]
        yield self._checks("test", runs, alone)

    def _test(self, module: Module, test_files: Sequence[str]) -> ScriptRun:
        package = self._project.at[module.path]
        given = self._from_top("test", package, package.test_script)
        run = plan_tests(module, package, replace(self._workspace, env={**self._workspace.env, **given}))
        return with_doubts(replace(run, env={**given, **run.env}), package, test_files, self._workspace)

    def _build(self, package: NodePackage) -> ScriptRun:
        env = self._from_top("build", package, "build")
        return ScriptRun(module=self._modules[package.path], script="build", env=env)

    def _top_only_builds_members(self) -> bool:
        """By a script of its own. Those that matter have just been built."""
        top = self._project.top
        match [*scripts.expanded(top.scripts, "build")]:
            case [["node" | "tsx" | "sh" | "bash", file]]:
                return self._workspace.file_has(layout.join(top.path, file), _BUILDS_MEMBERS) and (
                    layout.join(top.path, file) not in self._workspace.changed
                )
        return False

    def _top_build(self) -> Check:
        module = self._job.test[0]
        (check,) = self._checks("build", [ScriptRun(module=module, script="build")], alone=[module.path])
        return replace(check, label=" ".join(check.argv), folder=self._project.top.path, modules=())

    def _from_top(self, script: str, member: NodePackage, called: str) -> dict[str, str]:
        """The variables that the top's script sets for a member's."""
        top, workspace = self._project.top, self._workspace
        calls = scripts.calls_to_members(top.scripts, script) if member is not top else ()
        known = defaultdict(str, workspace.env, PWD=str(workspace.root / top.path))
        given = {}
        for setting in next((settings for words, settings in calls if scripts.names(words, called)), []):
            name, _, value = setting.partition("=")
            if name not in managers.script_environment(workspace):
                known[name] = given[name] = string.Template(value).safe_substitute(known)
        return given

    def _build_in_order(self, packages: Sequence[NodePackage]) -> Iterator[list[Check]]:
        """The top's own build comes last, unless a member needs it: it usually bundles the members."""
        top = self._project.top
        last = [p for p in packages if p is top and not any(top.name in other.needs for other in packages)]
        for group in ([p for p in packages if p not in last], last):
            for stage in build_order.build_stages(group):
                yield self._checks("build", [*map(self._build, stage)])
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
                batches.Batch(script, share, self._workspace).check()
                if share[1:]
                else self._single(script, share[0])
            )
        # A test that misses a sibling is only helped by building it if there is something to build.
        wanted = {m.name for m in self._project.members if script == "build" or m.has_build} & self._unbuilt
        return [
            replace(c, undeclared=lambda output: build_order.missing_names(output, wanted)) for c in checks
        ]

    def _single(self, script: Literal["build", "test"], run: ScriptRun) -> Check:
        module, label = run.module, " ".join(self._manager.run(run.script))
        env = {**managers.script_environment(self._workspace), **run.env}
        if self._manager is managers.YARN:  # Later versions refuse a setting that they do not know.
            env["YARN_SCRIPT_SHELL"] = managers.shell(self._workspace)
        check = Check(
            kind="lint" if script == "test" and module.role == "lint" else script,
            label=label if module.path == self._job.root else f"{label} in {module.name}",
            label_names_module=module.path != self._job.root,
            argv=self._manager.run(run.script, run.flags),
            modules=[module],
            folder=module.path,
            env=env,
            known_runner=run.known_runner,
            coverage=run.coverage,
            footprints=run.footprints,
            excuse=excuse,
        )
        if script == "build":
            return check
        return self._directly(replace(check, read=run.read, log=run.log, live=run.live, spots=run.spots), run)

    def _directly(self, check: Check, run: ScriptRun) -> Check:
        """A member's plain script, such as `node index.test.js`, needs no npm, which takes longer than it."""
        package, root = self._project.at[run.module.path], self._workspace.root
        script = package.scripts.get(run.script, "")
        is_plain = re.fullmatch(r"node(?: +[\w./=-]+)+", script) and not run.known_runner
        has_hooks = any(
            name in package.scripts for name in scripts.with_hooks(run.script) if name != run.script
        )
        is_configured = self._workspace.file_has(layout.join(self._job.root, ".npmrc"), rb"node-options")
        if (
            not (is_plain and self._job.test[1:] and self._manager is managers.NPM)
            or has_hooks
            or is_configured
        ):
            return check
        programs = (str(root / up / "node_modules/.bin") for up in layout.upwards(package.path))
        env = {
            "PATH": os.pathsep.join([*programs, self._workspace.env.get("PATH", os.defpath)]),
            "INIT_CWD": str(root / package.path),
            "npm_lifecycle_event": run.script,
            "npm_package_json": str(root / package.path / "package.json"),
            **{f"npm_package_{key}": str(package.manifest.get(key, "")) for key in ("name", "version")},
        }
        return replace(check, argv=script.split(), env={**check.env, **env})

"""Installing a project's dependencies, only when they are missing or stale, and checking where they lead."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein._core.tables import table
from longrein.verify._model.contract import Check, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript.installs.managers import (
    MODERN_YARN,
    NPM,
    PackageManager,
    script_environment,
)
from longrein.verify._toolchains.javascript.installs.ranges import rules_out
from longrein.verify._toolchains.javascript.installs.staleness import is_stale
from longrein.verify._toolchains.javascript.packages import NodePackage, NodeProject
from longrein.verify._toolchains.reports.report_files import new_report, read_json

_REQUIRED = ("dependencies", "devDependencies")
_LOCAL = ("workspace:", "file:", "link:", "portal:")


class Installation:
    """Of the packages that are to run. A `node_modules` outside the tree never counts as installed."""

    def __init__(
        self,
        project: NodeProject,
        packages: Sequence[NodePackage],
        manager: PackageManager,
        workspace: Workspace,
    ) -> None:
        self._project = project
        self._packages = [project.top, *(package for package in packages if package is not project.top)]
        self._manager = manager
        self._workspace = workspace
        self._folder = workspace.root / project.top.path
        self._lockfile = next((f for name in manager.lockfiles if (f := self._folder / name).is_file()), None)
        self._siblings = {member.name: member for member in project.members}

    def check(self) -> Check | None:
        """The install, if one is due. Raises `UnverifiableError` if it is not ours to make."""
        manager, workspace, installed = self._manager, self._workspace, self._folder / "node_modules"
        if self._is_plug_and_play() and workspace.is_copy:
            return self._relink()
        borrowed = not installed.resolve().is_relative_to(workspace.root)
        may_install = workspace.install and not borrowed
        if not (self._is_due() or (may_install and self._would_help())):
            return None
        if not may_install:
            self._refuse(self._strays())
            cause = f"The dependencies of {self._project.top.name} are missing or out of date."
            raise UnverifiableError(cause, f"Run `{manager.program} install` there.", code="install")
        # `npm ci` would wipe what is there.
        frozen = self._lockfile and not (manager is NPM and installed.exists())
        argv = [manager.program, *(manager.frozen if frozen else manager.unlocked)]
        # In CI, pnpm wipes a tree that another version made, without asking.
        env = {**script_environment(workspace), "CI": "false"}
        if workspace.env.get("NODE_ENV") == "production":
            env["NODE_ENV"] = "development"
        return Check(kind="install", label=" ".join(argv[:2]), argv=argv, env=env)

    @contextlib.contextmanager
    def keeping_manifests(self) -> Iterator[None]:
        """Even a frozen install may reformat a manifest, or add a note to its settings."""
        names = ("pnpm-workspace.yaml", ".yarnrc.yml", *self._manager.lockfiles)
        files = [self._folder / name for name in names]
        files += [self._workspace.root / path / "package.json" for path in self._project.at]
        before = {file: file.read_bytes() for file in files if file.is_file()}
        try:
            yield
        finally:
            for file, content in before.items():
                if not file.exists() or file.read_bytes() != content:
                    file.write_bytes(content)

    def require_own_code(self) -> None:
        """Raises `UnverifiableError` unless every import leads into this tree, to the code as it is now."""
        self._refuse(itertools.chain(self._strays(), self._copies(), self._missing(), self._outdated()))

    def _refuse(self, causes: Iterator[str]) -> None:
        if cause := next(causes, None):
            remedy = (
                f"Remove any node_modules that is a link, and run `{self._manager.program} install` here."
            )
            raise UnverifiableError(cause, remedy, code="install")

    def _is_due(self) -> bool:
        if self._manager is MODERN_YARN and not any((self._folder / m).exists() for m in MODERN_YARN.markers):
            return True
        if any(self._missing()) or any(self._strays()) or any(self._outdated()):
            return True
        used = (found for _, _, found in self._required() if found)
        original = self._workspace.project / self._project.top.path
        needs_any = any(package.needs for package in self._packages)
        return bool(needs_any and self._lockfile and is_stale(self._manager, self._lockfile, original, used))

    def _required(self) -> Iterator[tuple[str, NodePackage, Path | None]]:
        """Each dependency, the package that declares it, and where it is installed."""
        for package in () if self._is_plug_and_play() else self._packages:
            names = package.declared(*_REQUIRED).keys() - package.declared("optionalDependencies")
            yield from ((name, package, self._find(name, package.path)) for name in sorted(names))

    def _outdated(self) -> Iterator[str]:
        """Dependencies at a version that their manifest rules out, whatever a lockfile says."""
        for name, package, found in self._required():
            if found and name not in self._siblings:
                version = str(table(read_json(found / "package.json")).get("version"))
                specs = [spec for key in _REQUIRED if (spec := package.declared(key).get(name)) is not None]
                if all(rules_out(spec, version) for spec in specs) and not self._may_be_overridden(name):
                    yield f"{package.name} asks for {name} {specs[0]}, and {version} is installed."

    def _may_be_overridden(self, name: str) -> bool:
        top = self._project.top
        overrides = [top.manifest.get("overrides"), top.manifest.get("resolutions"), top.manifest.get("pnpm")]
        settings = layout.join(top.path, "pnpm-workspace.yaml")
        has_hooks = any(self._folder.glob(".pnpmfile.*"))
        return (
            has_hooks
            or name in str(overrides)
            or self._workspace.file_has(settings, re.escape(name).encode(errors="replace"))
        )

    def _missing(self) -> Iterator[str]:
        for name, _, found in self._required():
            if not (found and found.is_relative_to(self._workspace.root)):
                yield f"{name} is not installed."

    def _relink(self) -> Check:
        """Plug'n'Play's paths to its cache are relative, so a copy of the tree needs its own."""
        state = new_report(self._workspace, "install-state.gz")
        env = {
            **script_environment(self._workspace),
            "YARN_ENABLE_NETWORK": "false",
            "YARN_INSTALL_STATE_PATH": str(state),
            "YARN_PNP_UNPLUGGED_FOLDER": str(state.with_name("unplugged")),
        }
        if (self._folder / ".yarn/cache").exists():  # It may be the user's own, which an install would prune.
            env["YARN_ENABLE_IMMUTABLE_CACHE"] = "true"
        return Check(kind="install", label="yarn install", argv=["yarn", *MODERN_YARN.frozen], env=env)

    def _would_help(self) -> bool:
        """npm links every member, declared or not, and can install ahead of its lockfile."""
        if self._manager is not NPM:
            return False
        if not all(
            (self._folder / "node_modules" / m.name).exists()
            for m in self._project.members
            if m.manifest.get("name")
        ):
            return True
        locked = table(read_json(self._lockfile), "packages") if self._lockfile else {}
        for package in self._packages:
            entry = table(locked, layout.relative(package.path, self._project.top.path).removesuffix("."))
            was = {name: spec for key in _REQUIRED for name, spec in table(entry, key).items()}
            for name, spec in package.declared(*_REQUIRED).items():
                if (
                    name not in self._siblings
                    and name in was
                    and spec not in (was[name], table(entry, "dependencies").get(name))
                ):
                    return True
        return False

    def _strays(self) -> Iterator[str]:
        """Imports of this tree's packages that would load another checkout's."""
        root = self._workspace.root
        imports = [(name, self._project.top.path) for name in self._siblings]
        imports += [(name, package.path) for package, name, _ in self._local_dependencies()]
        for name, folder in () if self._is_plug_and_play() else imports:
            found = self._find(name, folder)
            target = found.resolve() if found else root
            if "node_modules" not in target.parts[-3:] and not target.is_relative_to(root):
                yield f"{name} resolves to {target}, which is not in this checkout."

    def _copies(self) -> Iterator[str]:
        """Installed copies of a changed package, whose users' tests would seem to vouch for it."""
        changed = {folder for path in self._workspace.changed for folder in layout.upwards(path)}
        for package, name, source in self._local_dependencies():
            found, sibling = self._find(name, package.path), self._project.at.get(source)
            misleads = package.needs[name].startswith(_LOCAL) or not (sibling and sibling.has_tests)
            if found and misleads and source in changed and not found.samefile(self._workspace.root / source):
                yield f"{package.name} loads an installed copy of {name}, not the one in {source}."

    def _local_dependencies(self) -> Iterator[tuple[NodePackage, str, str]]:
        for package in self._packages:
            for name, spec in package.needs.items():
                source = layout.join(package.path, spec.partition(":")[2])
                if name in self._siblings:
                    yield package, name, self._siblings[name].path
                elif (
                    spec.startswith(_LOCAL[1:])
                    and not source.startswith(("..", "/"))
                    and (self._workspace.root / source).is_dir()
                ):
                    yield package, name, source

    def _is_plug_and_play(self) -> bool:
        return self._manager is MODERN_YARN and (self._folder / ".pnp.cjs").exists()

    def _find(self, name: str, folder: str) -> Path | None:
        """Where Node would find a package."""
        start = self._workspace.root / folder
        places = (up / "node_modules" / name for up in (start, *start.parents))
        return next((place for place in places if os.path.isdir(place)), None)  # noqa: PTH112 - any name is safe

"""Choosing the modules that a change affects, and the order to build them in."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from longrein.verify._model.contract import Module
from longrein.verify._project import layout


@dataclass(frozen=True, kw_only=True)
class Choice:
    module: Module
    because: str
    changed: bool
    """If so, a test of it or of a dependent has to run."""
    wide: bool = False
    """Chosen along with its whole build, in which some test has to run."""


class Graph:
    def __init__(self, modules: Sequence[Module], files: Collection[str] = ()) -> None:
        self.modules = list(modules)
        self._files = frozenset(files)
        self._folders = {
            folder for path in {*map(layout.folder_of, files)} for folder in layout.upwards(path)
        }
        self._at: dict[str, list[Module]] = defaultdict(list)
        self._built_from: dict[str, list[Module]] = defaultdict(list)
        self._readers: dict[str, list[Module]] = defaultdict(list)
        self._named: dict[tuple[str, str], list[Module]] = defaultdict(list)
        self._users: dict[str, list[Module]] = defaultdict(list)
        self._inner: dict[str, list[Module]] = defaultdict(list)
        self._mentioners: dict[str, list[Module]] = defaultdict(list)
        self._possible_users: dict[str, list[Module]] = defaultdict(list)
        self._enclosing = {
            folder
            for module in self.modules
            if module.role != "lint"
            for folder in layout.upwards(module.path)
            if folder != module.path
        }
        for module in self.modules:
            self._at[module.path].append(module)
            self._built_from[module.build_root].append(module)
            self._named[module.toolchain, module.name].append(module)
            for path in (*module.inputs, *module.test_inputs):
                self._readers[path].append(module)
        for module in self.modules:
            imported = (other for name in module.imports for other in self.named(module.toolchain, name))
            for needed in (*self.needed_by(module), *imported):
                self._users[needed.id].append(module)
            self._link_to_outer_modules(module)
            self._link_by_guess(module)

    def named(self, toolchain: str, name: str) -> Sequence[Module]:
        return self._named.get((toolchain, name), ())

    def needed_by(self, module: Module) -> list[Module]:
        found = (other for name in sorted(module.needs) for other in self.named(module.toolchain, name))
        return [other for other in found if other is not module]

    def dependents(self, *modules: Module, possible: bool = False) -> Iterator[tuple[Module, Module]]:
        """Each module that uses one of these, directly or not, with the module that it uses."""
        seen, queue = {module.id for module in modules}, list(modules)
        for used in queue:
            guessed = self._possible_users.get(used.id, ()) if possible else ()
            for user in (*self._users.get(used.id, ()), *guessed):
                if user.id not in seen:
                    seen.add(user.id)
                    queue.append(user)
                    yield user, used

    def with_dependencies(self, modules: Iterable[Module]) -> list[Module]:
        """These and all that they need, each after what it needs. A cycle is cut where it is met."""
        ordered: list[Module] = []
        seen: set[str] = set()
        stack = [(module, False) for module in reversed(list(modules))]
        while stack:
            module, expanded = stack.pop()
            if expanded:
                ordered.append(module)
            elif module.id not in seen:
                seen.add(module.id)
                stack += [(module, True), *((needed, False) for needed in reversed(self.needed_by(module)))]
        return ordered

    def owners(self, path: str) -> list[Module]:
        """The innermost modules around a file, and any further out whose language it is in."""
        around = [m for folder in layout.upwards(path) for m in self._at.get(folder, ()) if m.role != "lint"]
        innermost = [module for module in around if module.path == around[0].path]
        speakers = [module for module in around if path.endswith(module.suffixes)]
        if speakers and speakers[0].path == around[0].path:
            return [module for module in speakers if module.path == around[0].path]
        return _firm(innermost) + speakers[:1]

    def is_inert(self, path: str) -> bool:
        owners = self.owners(path)
        if path in self._readers or self._mentioning(path) or any(m.tests_documents for m in owners):
            return False
        top = owners[0].path if owners else "."
        return not layout.is_site(top) and layout.is_inert(layout.relative(path, top))

    def choose(self, changed: Iterable[str], *, everything: bool = False) -> list[Choice]:
        chosen: dict[str, Choice] = {}

        def add(
            modules: Iterable[Module], because: str, *, changed: bool = False, wide: bool = False
        ) -> None:
            for module in modules:
                earlier = chosen.get(module.id)
                if earlier is None or (changed, wide) > (earlier.changed, earlier.wide):
                    chosen[module.id] = Choice(module=module, because=because, changed=changed, wide=wide)

        widest = "every module is checked" if everything else None
        loose = []
        for path in changed:
            if self.is_inert(path):
                continue
            owners, sharing = self.owners(path), self._sharing(path)
            is_loose = self._is_loose(path, owners)
            if not (owners or sharing) or (is_loose and all(owner.implied for owner in owners)):
                widest = widest or f"{path} changed, which belongs to no module"
            if is_loose:
                loose.append(path)
            for owner in owners:
                own = not is_loose or layout.contains(layout.join(owner.path, "src"), path)
                add([owner], f"{path} changed", changed=own, wide=not (own or owner.implied))
            add(self._readers.get(path, ()), f"{path} changed", changed=True)
            add(self._mentioning(path), f"{path} changed, which it names")
            add(sharing, f"{path} changed, which its whole build depends on", wide=True)
            linters = (
                m for folder in layout.upwards(path) for m in self._at.get(folder, ()) if m.role == "lint"
            )
            add(linters, f"{path} changed")
            for owner in owners:  # A project inside another may use its files without saying so.
                add(self._inner.get(owner.id, ()), f"{path} changed, in the project around it")
        if widest:
            add(_firm(self.modules), widest, wide=True)
        for module in _firm(self.modules) if loose else ():
            spoken = [path for path in loose if path.endswith(module.suffixes)]
            add([module], f"{(spoken or loose)[0]} changed, which any module may read", wide=bool(spoken))
        for possible, verb in ((False, "depends on"), (True, "may use")):
            for user, used in self.dependents(*(c.module for c in chosen.values()), possible=possible):
                add([user], f"it {verb} {used.name}")
        return list(chosen.values())

    def _is_loose(self, path: str, owners: Sequence[Module]) -> bool:
        """Whether a file merely lies in a module around other modules, and is not in its language."""
        return bool(owners) and all(
            owner.path in self._enclosing and not path.endswith(owner.suffixes) for owner in owners
        )

    def _mentioning(self, path: str) -> list[Module]:
        return [module for place in layout.upwards(path) for module in self._mentioners.get(place, ())]

    def _sharing(self, path: str) -> list[Module]:
        """Every module of a build, for a lockfile, a root setting, or a module that is gone."""
        found = []
        for root in layout.upwards(layout.folder_of(path)):
            inside = layout.relative(path, root)
            verdicts: dict[tuple[str, ...], bool] = {}
            for module in self._built_from.get(root, ()):
                if module.shared_files not in verdicts:
                    removed = path not in self._files and (
                        layout.folder_of(path) not in self._folders
                        or layout.named(posixpath.basename(path), module.shared_files)
                    )
                    shared = layout.matches(inside, module.shared_files)
                    verdicts[module.shared_files] = bool(module.shared_files) and (
                        shared or (removed and self._is_top(path, root))
                    )
                if verdicts[module.shared_files]:
                    found.append(module)
        return found

    def _is_top(self, path: str, root: str) -> bool:
        """Whether a deleted file may have been a module's of its own, not a part of one that remains."""
        owners = self.owners(path)
        return not owners or owners[0].path == root or owners[0].exact

    def _link_by_guess(self, module: Module) -> None:
        used = [other for name in module.may_run for other in self.named(module.toolchain, name)]
        for path in module.mentions:
            self._mentioners[path].append(module)
            used += (other for other in self.owners(path) if not layout.contains(other.path, module.path))
        for module_id in {other.id for other in used}:
            self._possible_users[module_id].append(module)

    def _link_to_outer_modules(self, module: Module) -> None:
        for folder in layout.upwards(module.path):
            for outer in self._at.get(folder, ()):
                if outer is module or module.role != "code":
                    continue
                if outer.role == "suite":
                    self._users[module.id].append(outer)
                elif (
                    outer.toolchain == module.toolchain
                    and outer.role == "code"
                    and not (outer.exact or outer.implied)
                ):
                    # Tests at the top of a repository often exercise the projects below it, undeclared.
                    self._users[module.id].append(outer)
                    self._inner[outer.id].append(module)


def _firm(modules: Sequence[Module]) -> list[Module]:
    return [module for module in modules if not module.implied] or list(modules)

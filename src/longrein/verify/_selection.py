"""Choosing the modules that a change affects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from longrein.verify import _layout
from longrein.verify._contract import Module


@dataclass(frozen=True, kw_only=True)
class Choice:
    module: Module
    because: str
    changed: bool
    """If so, a test of it or of a dependent has to run."""


class Graph:
    def __init__(self, modules: Sequence[Module]) -> None:
        self.modules = list(modules)
        self._at: dict[str, list[Module]] = defaultdict(list)
        by_name = defaultdict(list)
        for module in self.modules:
            self._at[module.path].append(module)
            by_name[module.toolchain, module.name].append(module)
        self._users: dict[str, list[Module]] = defaultdict(list)
        for module in self.modules:
            for name in module.needs:
                for needed in by_name.get((module.toolchain, name), ()):
                    self._users[needed.id].append(module)
            # Tests at the top of a repository often exercise the projects below it, undeclared.
            for folder in list(_layout.upwards(module.path))[1:]:
                outer = self._at.get(folder, ())
                self._users[module.id] += [
                    other for other in outer if other.toolchain == module.toolchain and not other.implied
                ]

    def owners(self, path: str) -> list[Module]:
        """The innermost modules around a file, and any further out whose language it is in."""
        around = [module for folder in _layout.upwards(path) for module in self._at.get(folder, ())]
        innermost = [module for module in around if module.path == around[0].path]
        speakers = [module for module in around if path.endswith(module.suffixes)]
        if speakers and speakers[0] in innermost:
            return [module for module in innermost if module in speakers]
        return _firm(innermost) + speakers[:1]

    def dependents(self, module: Module) -> list[Module]:
        found = {module.id: module}
        queue = [module]
        for current in queue:
            for user in self._users.get(current.id, ()):
                if user.id not in found:
                    found[user.id] = user
                    queue.append(user)
        return queue[1:]

    def is_inert(self, path: str) -> bool:
        owners = self.owners(path)
        if any(module.tests_documents or path in module.test_inputs for module in owners):
            return False
        return _layout.is_inert(_layout.relative(path, owners[0].path if owners else "."))

    def choose_all(self, because: str) -> list[Choice]:
        return [Choice(module=module, because=because, changed=True) for module in _firm(self.modules)]

    def choose(self, changed: Iterable[str]) -> list[Choice]:
        chosen: dict[str, Choice] = {}
        for path in changed:
            if self.is_inert(path):
                continue
            if not (owners := self.owners(path)):
                return self.choose_all(f"{path} changed, which belongs to no module")
            for module in owners:
                chosen.setdefault(module.id, Choice(module=module, because=f"{path} changed", changed=True))
        for choice in list(chosen.values()):
            # A project inside another may use it without saying so.
            outer = choice.module
            inside = [
                m
                for m in self.modules
                if m.toolchain == outer.toolchain and _layout.contains(outer.path, m.path)
            ]
            for module in (*self.dependents(outer), *(() if outer.implied else inside)):
                because = f"it depends on {choice.module.name}"
                chosen.setdefault(module.id, Choice(module=module, because=because, changed=False))
        return list(chosen.values())


def _firm(modules: Sequence[Module]) -> list[Module]:
    return [module for module in modules if not module.implied] or list(modules)

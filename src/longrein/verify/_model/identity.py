"""What makes a test the same test in the project's tree, on the base and in any other copy."""

from dataclasses import dataclass
from typing import Self

from longrein.verify._model.results import Failure


@dataclass(frozen=True, kw_only=True)
class TestId:
    __test__ = False  # For test runners, which would take the name for a test class.

    module: str
    file: str | None
    name: str | None
    """As its runner reports it. A whole file goes by its own path, and a whole module has none."""

    @classmethod
    def of(cls, failure: Failure) -> Self:
        return cls(module=failure.module, file=failure.file, name=failure.test)

    @property
    def is_single(self) -> bool:
        return self.name not in (None, self.file)

    def covers(self, other: "TestId") -> bool:
        """Whether it is that test, or the file or the whole run that holds it."""
        return self == other if self.is_single else self.name is None or self.file == other.file

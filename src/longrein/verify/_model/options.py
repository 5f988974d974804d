"""How a verification is to be run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from longrein._core.allowances import Allowances
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._core.values import Event

CHECK_TIMEOUT = 1800.0
TIMEOUT = 3600.0
LEAST_PROOF_TIME = 30.0


@dataclass(frozen=True, kw_only=True)
class Options:
    everything: bool = False
    build_only: bool = False
    install: bool = True
    allow_test_changes: bool = False
    timeout: float = TIMEOUT
    check_timeout: float = CHECK_TIMEOUT
    jobs: int | None = None
    serial: bool = False
    coverage: bool = False
    fail_under: float | None = None
    gates: bool = True
    ends_early: bool = False
    """With the first failure that is sure to be new, since an agent is waiting to mend it."""
    proof: bool = True
    proof_timeout: float | None = None
    """By default as long as the tests took, and at least `LEAST_PROOF_TIME`."""
    strict: bool = False
    confine: Literal["auto", "require", "off"] = "off"
    offline: bool = False
    """Whether confinement also takes the network away."""
    allowances: Allowances = field(default_factory=Allowances)
    env: Mapping[str, str] | None = field(default=None, repr=False)
    """What the checks get, in the place of `environments.for_checks()`."""
    on_unconfined: Callable[[str], object] = lambda problem: None
    """Is told why bubblewrap cannot be used, with the remedy."""
    resume_with: Collection[str] | None = None
    """If given, only the tests of the modules in these folders run: all else was done before."""
    investigate: bool = True
    """Whether to run failing modules again, on the base and on the same code."""
    on_event: Callable[[Event], object] = lambda event: None
    on_wait: Callable[[], None] = lambda: None
    """Called if another checkout of the project has to finish its checks first."""
    state: Path = field(default_factory=state_folder)

    def __post_init__(self) -> None:
        for name in ("timeout", "check_timeout", "proof_timeout", "jobs"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UsageError(f"{name} is {value}.", "Give a number above 0.")
        if self.confine not in ("auto", "require", "off"):
            raise UsageError(f"confine is {self.confine!r}.", 'Choose "auto", "require" or "off".')
        if self.strict and not self.proof:
            raise UsageError("strict has nothing to judge without the proof.", "Leave one of the two out.")
        if self.fail_under is not None and not 0 <= self.fail_under <= 100:
            raise UsageError(f"fail_under is {self.fail_under}.", "Give a percentage from 0 to 100.")

"""Build and test what a change affects, and say only what the evidence shows."""

from longrein.verify._api import check
from longrein.verify._model.results import (
    BranchCounts,
    CheckCompleted,
    CheckKind,
    CheckStarted,
    Command,
    Coverage,
    CoveredFile,
    Evidence,
    Failure,
    Finding,
    ModuleResult,
    Severity,
    TestCounts,
    Verdict,
    Verification,
)

__all__ = [
    "BranchCounts",
    "CheckCompleted",
    "CheckKind",
    "CheckStarted",
    "Command",
    "Coverage",
    "CoveredFile",
    "Evidence",
    "Failure",
    "Finding",
    "ModuleResult",
    "Severity",
    "TestCounts",
    "Verdict",
    "Verification",
    "check",
]

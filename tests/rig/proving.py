"""Changed repositories in any language, and short forms of their proofs."""

import os

import pytest

from rig import changes, native, programs, repos


@pytest.fixture
def changed_repo(make_repo, tmp_path, monkeypatch, request):
    """Commits the base and makes the change, as in `rig.changes`. The toolchains that it needs go on PATH."""

    def create(base, change):
        if "package.json" in base:
            request.getfixturevalue("need")("node", "npm")
        if "go.mod" in base:
            native.install_go(tmp_path, monkeypatch)
        for ending, tool in (("pom.xml", "warm_mvn"), (".gradle", "warm_gradle")):
            if any(name.endswith(ending) for name in base):
                request.getfixturevalue(tool)
        for name in ("cargo", "rustc", "rustdoc") if "Cargo.toml" in base else ():
            native.link(name, tmp_path / "bin", path=native.rust_programs())
        repo = make_repo(base)
        if "node_modules" in base.get(".gitignore", ""):
            _lend_packages(repo / "node_modules")
        repos.write(repo, {name: changes.edited(base.get(name), edit) for name, edit in change.items()})
        return repo

    return create


def _lend_packages(folder):
    (folder / ".bin").mkdir(parents=True)
    for name in (
        "jest",
        "vitest",
        "mocha",
        "typescript",
        ".bin/jest",
        ".bin/vitest",
        ".bin/mocha",
        ".bin/tsc",
    ):
        if os.path.lexists(programs.PINNED.parent / name):
            (folder / name).symlink_to(programs.PINNED.parent / name)


def answers(verification):
    """All the answers of `rig.changes` that it gives."""
    found = {finding.code for finding in verification.findings}
    if verification.verdict in ("failed", "unverified"):
        return {"stopped", *found}
    has_gaps = any(finding.severity == "gap" for finding in verification.findings)
    return {*found, *([] if has_gaps else ["clear"]), verification.proof and verification.proof.grade}


def told(verification, *codes):
    """The findings, or those with these codes."""
    return [
        f"{found.code} {found.path}:{found.line} {found.message}"
        for found in verification.findings
        if not codes or found.code in codes
    ]

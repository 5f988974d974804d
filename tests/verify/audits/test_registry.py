"""An audit is one file and one line in the registry."""

import runpy

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from longrein.verify._audits import registry
from rig.faces import cli
from rig.fake_toolchain import CALCULATOR, RIGHT, WRONG
from rig.summaries import FACES
from rig.verification import excused, outcome

pytestmark = pytest.mark.quick

NEW_FILE = '''
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.results import Finding


async def needless_code(lab: Lab) -> list[Finding]:
    """Some test should miss each new file."""
    findings = []
    for path in (change.path for change in lab.subject.changes if not change.old):
        variant = Variant(tree=lab.subject.tree, overlay={path: None}, modules=lab.current.modules)
        without = await lab.run(variant)
        if all(run.judgement.verdict == "passed" for run in without.modules.values()):
            message = "No test misses this file."
            findings.append(Finding(code="needless", severity=SEVERITY, message=message, path=path, line=1))
    return findings
'''


@pytest.fixture
def register(monkeypatch):
    return lambda audit: monkeypatch.setattr(registry, "AUDITS", (*registry.AUDITS, audit))


@pytest.fixture
def add_audit(register, tmp_path):
    def add(severity):
        (file := tmp_path / "needless.py").write_text(NEW_FILE.replace("SEVERITY", repr(severity)))
        register(runpy.run_path(str(file))["needless_code"])

    return add


@pytest.mark.parametrize(
    ("severity", "expected", "rounds"),
    [
        ("failure", ("failed", "needless"), 1),
        ("doubt", ("unverified", "needless"), 0),
        ("gap", ("passed",), 0),
        ("note", ("passed",), 0),
    ],
)
def test_its_finding_reaches_the_verdict_the_json_and_the_faces(
    fake_repo, add_audit, severity, expected, rounds
):
    add_audit(severity)
    agent = FakeAgent([{"unused.fake": "x = 1"}, {"unused.fake": "x = 2"}])

    report = longrein.run("Go", project=fake_repo(CALCULATOR), agent=agent, fix_rounds=1)

    message = "No test misses this file."
    assert (outcome(report.verification), report.verification.failures) == (expected, ())
    finding = {"code": "needless", "severity": severity, "message": message, "path": "unused.fake", "line": 1}
    stored = cli("tasks", "show", report.id, "--json").json["attempts"][-1]["verification"]
    assert stored["findings"] == [finding | {"module": None, "test": None, "last_line": None}]
    assert [name for name, face in FACES.items() if message not in face(report.verification)] == []
    assert [message in prompt for prompt in agent.prompts[1:]] == [True] * rounds


def test_it_is_silent_when_its_experiment_finds_nothing(fake_repo, add_audit):
    add_audit("failure")
    verification = verify.check(fake_repo(CALCULATOR, {"calc.fake": None, "moved.fake": RIGHT}))
    assert (verification.verdict, verification.findings) == ("passed", ())


def crashing(error):
    async def some_audit(lab):
        raise error

    return some_audit


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (KeyError("name"), "internal"),
        (OSError("No space left"), "system"),
        (longrein.LongreinError("git broke.", "Mend it.", code="git"), "git"),
    ],
)
def test_one_that_crashes_gives_a_doubt_and_the_rest_goes_on(fake_repo, monkeypatch, error, code):
    monkeypatch.setattr(registry, "AUDITS", (crashing(error), *registry.AUDITS))
    verification = verify.check(fake_repo(CALCULATOR, {"more.fake": "x = 1"}), coverage=True)
    assert outcome(verification) == ("unverified", code)
    assert (verification.modules[0].tests.passed, verification.coverage.percent) == (2, 100)


@pytest.mark.parametrize(("base", "exit_code"), [(RIGHT, 1), (WRONG, 3)], ids=["new", "old"])
def test_a_crash_hides_no_failure_and_is_not_excused_with_one(fake_repo, register, base, exit_code):
    register(crashing(KeyError("name")))
    repo = fake_repo(CALCULATOR | {"calc.fake": base}, {"calc.fake": WRONG + "\n"})
    assert excused(repo) == (exit_code, "internal")

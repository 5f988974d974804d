"""A failure is heard of early, and asked about alone. What ran is read from a log, never from a clock."""

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from longrein.verify._triage.likelihood import rank, within
from rig import repos
from rig.repos import RIGHT, TESTS, WRONG
from rig.verification import kinds

WAITS = "import calc, time\ndef test_later():\n    while calc.add(2, 3) != 5: time.sleep(1)\n"


@pytest.fixture(autouse=True)
def impatient(home, monkeypatch):
    monkeypatch.setattr("longrein.verify._triage.first_run._LEAST_RUN", 0)


@pytest.fixture
def others(tmp_path):
    """Tests that come first, and note each of their runs."""
    (log := tmp_path / "log").touch()
    files = {
        f"test_a{n}.py": f"def test_a{n}():\n    print({n}, file=open({str(log)!r}, 'a'))\n" for n in range(2)
    }
    return files, lambda: len(log.read_text().split()) / 2


def test_a_failure_costs_one_whole_run_and_is_told_before_it(make_repo, others):
    files, whole_runs = others
    repo, told = make_repo({**files, "calc.py": RIGHT, "test_calc.py": TESTS}), []
    repos.write(repo, {"calc.py": WRONG})

    def note(event):
        if isinstance(event, verify.FailureSeen):
            told.append((event.test, whole_runs()))

    (failure,) = verify.check(repo, on_event=note).failures
    assert (told, whole_runs(), failure.preexisting) == ([("test_calc.py::test_add", 0)], 1, False)


def test_a_quick_suite_gets_no_look_once_its_time_is_known(make_repo, others):
    repo = make_repo({**others[0], "calc.py": RIGHT, "test_calc.py": TESTS})
    repos.write(repo, {"calc.py": RIGHT.replace("a + b", "b + a")})
    assert [kinds(verify.check(repo)).count("test") for _ in range(2)] == [2, 1]


def test_an_agent_hears_of_a_sure_failure_before_the_suite_runs_and_passes_only_on_all_of_it(
    make_repo, others
):
    files, whole_runs = others
    repo = make_repo({**files, "test_0.py": WAITS, "calc.py": RIGHT, "test_calc.py": TESTS})
    report = longrein.run(
        "Go", project=repo, agent=(agent := FakeAgent([{"calc.py": WRONG}, {"calc.py": RIGHT + "\n"}]))
    )
    assert (report.verdict, report.verification.modules[0].tests.passed, whole_runs()) == ("passed", 5, 1)
    assert "test_calc.py::test_add" in agent.prompts[1]


def test_a_run_is_stopped_for_a_failure_that_the_look_missed(make_repo):
    repo = make_repo({"calc.py": RIGHT, "test_calc.py": TESTS + WAITS})
    report = longrein.run(
        "Go", project=repo, agent=FakeAgent([{"calc.py": WRONG}, {"calc.py": RIGHT + "\n"}])
    )
    assert [[f.test for f in a.verification.failures] for a in report.attempts] == [
        ["test_calc.py::test_add"],
        [],
    ]


def test_a_test_that_needs_the_others_is_neither_a_failure_nor_flaky(make_repo, others):
    first = "import calc\ndef test_first(): calc.ready = True\n"
    files = {
        **others[0],
        "test_b.py": first,
        "calc.py": RIGHT,
        "test_calc.py": "import calc\ndef test_add(): assert calc.ready",
    }
    report = longrein.run("Go", project=make_repo(files), agent=FakeAgent([{"calc.py": RIGHT + "\n"}]))
    assert (report.verdict, len(report.attempts), report.verification.flaky) == ("passed", 1, ())


@pytest.mark.parametrize(
    ("prepare", "was", "preexisting"),
    [("calc.ready = calc.add(2, 3) == 5", False, False), ("calc.ready = False", True, True)],
    ids=["fails alone on the base", "fails only among the others on the base"],
)
def test_the_order_of_tests_does_not_mislead_the_base(make_repo, prepare, was, preexisting):
    tests = f"import calc\ndef test_first(): {prepare}\ndef test_second(): assert calc.ready\n"
    repo = make_repo({"calc.py": f"{RIGHT}ready = {was}\n", "test_calc.py": tests})
    repos.write(repo, {"calc.py": f"{WRONG}ready = {was}\n"})
    verification = verify.check(repo)
    assert ([failure.preexisting for failure in verification.failures], verification.flaky) == (
        [preexisting],
        (),
    )


def test_a_test_that_always_skips_costs_one_run_of_the_base(repo):
    repos.commit(repo, {"test_calc.py": f"{TESTS}import pytest\n@pytest.mark.skip\ndef test_later(): pass\n"})
    runs = []
    for number in range(3):
        repos.write(repo, {"calc.py": f"{RIGHT}# {number}\n"})
        runs.append("base-test" in kinds(verify.check(repo)))
        if number:
            repos.commit(repo, {})
    assert runs == [True, False, False]


@pytest.mark.quick
def test_what_failed_last_comes_first_then_what_changed_then_the_rarest_words():
    texts = {
        "failed": "",
        "edited": "",
        "test_calc.py": "",
        "rare": "rounding value",
        "usual": "value",
        "other": "x",
    }
    ranked = rank(texts, {"rounding": 3, "value": 1}, stems={"calc"}, first=[{"failed"}, {"edited"}])
    assert ranked == ["failed", "edited", "rare", "test_calc.py", "usual"]


@pytest.mark.quick
@pytest.mark.parametrize(("sizes", "taken"), [([1, 1, 1, 97], 2), ([9, 1, 45, 45], 1), ([60, 20, 10, 10], 0)])
def test_a_look_is_a_small_part_of_the_suite(sizes, taken):
    texts = {str(number): "x" * size * 1000 for number, size in enumerate(sizes)}
    assert len(within([*texts], texts, 0.05)) == taken

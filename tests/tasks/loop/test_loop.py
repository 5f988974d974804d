"""The loop, from Python. Only the agent is fake."""

import asyncio

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import processes_in
from rig.repos import RIGHT, TESTS, WRONG

MENDED = "def add(a, b):\n    return b + a\n"


def verdicts(report):
    return [attempt.verification.verdict for attempt in report.attempts]


@pytest.mark.quick
def test_a_failure_goes_back_to_the_agent(make_repo):
    repo = make_repo(repos.CALCULATOR)
    agent = FakeAgent([{"calc.py": WRONG}, {"calc.py": MENDED}], replies=["All tests pass.", "Now they do."])

    report = longrein.run("Refactor add", project=repo, agent=agent)

    assert verdicts(report) == ["failed", "passed"]
    assert (report.status, report.verdict, report.text) == ("completed", "passed", "Now they do.")
    assert report.changed_files == ("calc.py",)
    assert "test_calc.py::test_add" in agent.prompts[1]
    assert "assert -1 == 5" in agent.prompts[1]
    assert "test_zero" not in agent.prompts[1]
    assert report.usage == longrein.Usage(input_tokens=None, output_tokens=None, cost_usd=None)
    assert repos.git(repo, "status", "--porcelain", "--ignored") == " M calc.py\n"


@pytest.mark.parametrize("rounds", [0, 2])
def test_fix_rounds_run_out_and_an_idle_round_does_not_clear_a_failure(fake_calculator, rounds):
    report = longrein.run(
        "Go", project=fake_calculator, agent=FakeAgent([{"calc.fake": WRONG}]), fix_rounds=rounds
    )
    assert verdicts(report) == ["failed"] * (rounds + 1)


def test_taking_a_change_back_is_tested_too(fake_calculator):
    report = longrein.run(
        "Go", project=fake_calculator, agent=FakeAgent([{"calc.fake": WRONG}, {"calc.fake": RIGHT}])
    )
    assert (verdicts(report), report.changed_files) == (["failed", "passed"], ())


@pytest.mark.parametrize("edits", [{}, {"README.md": "Hello"}])
def test_nothing_to_check_is_skipped(repo, edits):
    report = longrein.run("Go", project=repo, agent=FakeAgent([edits]))
    assert (report.verdict, report.attempts[0].verification.commands) == ("skipped", ())


@pytest.mark.quick
def test_an_agent_that_drops_the_failing_test_is_sent_back(make_repo):
    repo = make_repo(repos.CALCULATOR)
    without = TESTS.replace("def test_add", "def disabled_add")
    agent = FakeAgent(
        [{"calc.py": WRONG}, {"test_calc.py": without}, {"calc.py": MENDED, "test_calc.py": TESTS}]
    )

    report = longrein.run("Go", project=repo, agent=agent)

    assert verdicts(report) == ["failed", "unverified", "passed"]
    assert "weakens" in agent.prompts[2]
    assert "test_add" in agent.prompts[2]


def test_what_the_agent_cannot_mend_costs_no_round(make_repo):
    report = longrein.run("Go", project=make_repo({"calc.py": RIGHT}), agent=FakeAgent([{"calc.py": WRONG}]))
    assert verdicts(report) == ["unverified"]


def test_without_verification_there_is_no_verdict(repo):
    report = longrein.run("Go", project=repo, agent=FakeAgent([{"calc.py": WRONG}]), verify=False)
    assert (report.verdict, report.attempts[0].verification, report.changed_files) == (
        None,
        None,
        ("calc.py",),
    )


def test_outside_git_the_agent_runs_and_the_report_says_why_nothing_was_verified(tmp_path):
    (folder := tmp_path / "plain").mkdir()

    report = longrein.run("Go", project=folder, agent=FakeAgent([{"a.txt": "a"}]))

    assert (report.status, report.verdict, report.changed_files) == ("completed", "unverified", ("a.txt",))
    assert "git repository" in report.attempts[0].verification.reasons[0].message
    assert [file.name for file in folder.iterdir()] == ["a.txt"]


def test_changing_nothing_because_of_a_refusal_is_an_error(repo):
    report = longrein.run("Go", project=repo, agent=FakeAgent([{"calc.py": WRONG}]), access="readonly")
    assert (report.status, report.error.code, report.refused) == ("error", "refused", ("edit calc.py",))


def test_always_is_remembered_for_that_request_in_that_project(repo, make_repo, tmp_path):
    def write(project, name, **options):
        agent = FakeAgent([{str(tmp_path / name): "x"}])
        return longrein.run("Go", project=project, agent=agent, **options).refused == ()

    assert write(repo, "notes", approve=lambda request: "always")
    assert write(repo, "notes")
    assert not write(repo, "other-notes")
    assert not write(repo, "notes", access="readonly")
    assert not write(make_repo({}, "other"), "notes")


def test_an_approver_that_raises_refuses(repo, tmp_path):
    agent = FakeAgent([{str(tmp_path / "outside"): "x"}])
    report = longrein.run("Go", project=repo, agent=agent, approve=lambda request: 1 / 0)
    assert not (tmp_path / "outside").exists()
    assert "ZeroDivisionError" in report.notices[0].message


def test_the_user_hears_once_that_checks_are_not_confined(fake_calculator, home):
    repos.write(home, {".longrein/config.toml": '[verify]\nconfine = "off"'})
    reports = [
        longrein.run("Go", project=fake_calculator, agent=FakeAgent([{"calc.fake": text}]))
        for text in (MENDED, RIGHT)
    ]
    assert [[notice.code for notice in report.notices] for report in reports] == [["unconfined"], []]


async def test_start_gives_events_and_the_report(repo):
    async with longrein.start("Go", project=repo, agent=FakeAgent([{"calc.py": MENDED}])) as task:
        events = [event async for event in task]
        report = await task.report()

    types = [event.type for event in events]
    order = ["task.started", "tool.started", "file.changed", "text.delta", "turn.completed", "check.started"]
    assert sorted(order, key=types.index) == order
    assert (types[-1], events[-1].report) == ("task.completed", report)


async def test_run_works_inside_a_running_loop(repo):
    assert longrein.run("Go", project=repo, agent=FakeAgent()).status == "completed"


HANGING = {"test_slow.py": "import time\n\ndef test_slow():\n    open('begun', 'w')\n    time.sleep(987)\n"}


async def test_cancelling_during_a_check_keeps_the_change_and_leaves_no_process(repo):
    async with longrein.start("Go", project=repo, agent=FakeAgent([HANGING])) as task:
        while not (repo / "begun").exists():
            await asyncio.sleep(0.02)
        await task.cancel()
        report = await task.report()

    assert (report.status, report.verdict, report.changed_files) == ("cancelled", None, ("test_slow.py",))
    assert processes_in(repo) == []


def test_the_timeout_bounds_verification_too(repo):
    report = longrein.run("Go", project=repo, agent=FakeAgent([HANGING]), timeout=4)
    assert [reason.code for reason in report.attempts[0].verification.reasons] == ["timeout"]


async def test_a_second_writer_waits_and_says_so_and_a_reader_does_not(repo, tmp_path):
    asked, go_on = asyncio.Event(), asyncio.Event()

    async def hold(request):
        asked.set()
        return await go_on.wait()

    slow, quick = FakeAgent([{str(tmp_path / "outside"): "", "a.md": "a"}]), FakeAgent([{"b.md": "b"}])
    async with longrein.start("First", project=repo, agent=slow, approve=hold) as first:
        await asked.wait()
        async with longrein.start("Read", project=repo, agent=FakeAgent(), access="readonly") as reader:
            assert (await reader.report()).status == "completed"
        async with longrein.start("Second", project=repo, agent=quick) as second:
            async for event in second:
                if event.type == "notice" and event.code == "waiting":
                    assert quick.prompts == []
                    go_on.set()
            assert (await second.report()).changed_files == ("b.md",)
        assert (await first.report()).changed_files == ("a.md",)


@pytest.mark.parametrize(
    "options",
    [
        {"agent": "nobody"},
        {"access": "root"},
        {"fix_rounds": -1},
        {"allow_commands": "ls"},
        {"continue_last": True},
    ],
)
def test_bad_arguments_raise(repo, options):
    with pytest.raises(longrein.UsageError):
        longrein.run("Go", **{"project": repo, "agent": FakeAgent(), **options})


def test_an_agent_cannot_skip_a_failing_test_of_its_own(repo):
    new = "def test_new():\n    assert False\n"
    skipped = f"import pytest\n@pytest.mark.skip\n{new}"
    agent = FakeAgent(
        [{"test_new.py": new}, {"test_new.py": skipped}, {"test_new.py": new.replace("False", "1")}]
    )
    assert verdicts(longrein.run("Go", project=repo, agent=agent)) == ["failed", "unverified", "passed"]


def test_continuing_a_failed_task_without_a_change_says_that_it_still_fails(fake_calculator):
    longrein.run("Go", project=fake_calculator, agent=FakeAgent([{"calc.fake": WRONG}]), fix_rounds=0)
    report = longrein.run("Fix it", project=fake_calculator, agent=FakeAgent(), continue_last=True)
    assert [notice.code for notice in report.notices] == ["still-failing"]


@pytest.mark.parametrize(
    ("first", "named", "level"),
    [
        ("readonly", None, "readonly"),
        ("readonly", "read-write", "read-write"),
        ("full", None, "read-write"),
    ],
)
def test_continuing_a_session_never_widens_it_unasked(fake_calculator, first, named, level):
    agent = FakeAgent(edits=[{}, {"new.txt": "Text"}])
    longrein.run("Look", project=fake_calculator, agent=agent, access=first)
    report = longrein.run("Go on", project=fake_calculator, agent=agent, access=named, continue_last=True)
    assert (report.access, (fake_calculator / "new.txt").exists()) == (level, level != "readonly")

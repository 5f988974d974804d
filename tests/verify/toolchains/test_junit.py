"""The dialects of JUnit XML."""

import pytest

from longrein import verify
from rig.verification import check_once

pytestmark = pytest.mark.quick

CHECK = '[[checks]]\ncommand = "cp report.in report.xml"\nreplace = true\njunit = "report.xml"'
FINE = '<testcase name="fine"/>'


@pytest.fixture
def check(make_repo):
    return lambda report: check_once(make_repo({"longrein.toml": CHECK, "report.in": report}))


@pytest.mark.parametrize(
    ("attributes", "verdict"),
    [
        ('status="notrun"', "unverified"),
        ('status="disabled"', "unverified"),
        ('status="untested"', "unverified"),
        ('status="run" result="skipped"', "unverified"),
        ('ignored="true"', "unverified"),
        ('status="fail"', "failed"),
        ('status="timedout"', "failed"),
        ('status="run" result="completed"', "passed"),
        ('status="PASSED"', "passed"),
        ('status=""', "passed"),
    ],
)
def test_an_outcome_may_be_an_attribute(check, attributes, verdict):
    assert check(f'<testsuite><testcase name="a" {attributes}/></testsuite>').verdict == verdict


@pytest.mark.parametrize(
    ("report", "says"),
    [
        (f'<testsuite name="s">{FINE}<error message="no database"/></testsuite>', "no database"),
        (f"<testsuites><testsuite>{FINE}</testsuite><failure>crashed</failure></testsuites>", "crashed"),
        (f'<testsuites><testsuite>{FINE}</testsuite><testsuite name="s" errors="1"/></testsuites>', "s "),
        (f'<testsuite xmlns="urn:x">{FINE}<testcase name="a"><error>no</error></testcase></testsuite>', "no"),
    ],
)
def test_a_failure_counts_wherever_the_report_has_it(check, report, says):
    verification = check(report)
    (failure,) = verification.failures
    assert (says in failure.message, verification.modules[0].tests.passed) == (True, 1)


def test_a_total_that_counts_a_rerun_is_no_failure(check):
    report = '<testsuite failures="1"><testcase name="a"><flakyFailure/></testcase></testsuite>'
    assert check(report).modules[0].tests == verify.TestCounts(passed=1)

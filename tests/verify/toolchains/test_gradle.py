"""Gradle builds, with the real Gradle."""

import pytest

from longrein.verify._toolchains.jvm.gradle import Gradle
from rig import jvm, repos
from rig.faces import processes_in
from rig.jvm import calculator, junit, passed_counts
from rig.verification import check_once, codes

pytestmark = pytest.mark.timeout(300)  # Each build starts three JVMs, on a machine that may be busy.

BUILD = """\
subprojects {
    apply plugin: 'java-library'
    repositories { mavenCentral() }
    dependencies { testImplementation 'junit:junit:4.13.2' }
    test { ignoreFailures = true }
}
"""
APP = """\
dependencies { implementation project(':core') }
testing.suites.register('integrationTest', JvmTestSuite) { useJUnit('4.13.2') }
"""
PROJECTS = {
    ".gitignore": "build/\n.gradle/\n",
    "settings.gradle": "include 'core', 'app', 'other'\nproject(':core').projectDir = file('lib')\n",
    "gradle.properties": "org.gradle.caching=true\n",
    "build.gradle": BUILD,
    **calculator("a + b"),
    "app/build.gradle": APP,
    **junit("app", "AppTest", adds="assertEquals(5, Calc.add(2, 3))", zero="assertEquals(2, Calc.add(2, 0))"),
    **junit("app", "WholeTest", "integrationTest", runs="assertTrue(true)"),
    **junit("other", "OtherTest", runs="assertTrue(true)"),
}


def test_every_test_task_of_the_dependents_runs_each_time_with_coverage(
    make_repo, gradle_daemon, tmp_path, monkeypatch
):
    jvm.install("gradle", tmp_path, monkeypatch)
    repo = make_repo(PROJECTS)
    repos.write(repo, jvm.BRANCHING)

    first = check_once(repo, coverage=True, confine="auto")
    assert not processes_in(repo)
    jvm.install("gradle", tmp_path, monkeypatch, gradle_daemon)
    with jvm.turn_at(gradle_daemon):
        up_to_date = check_once(repo, coverage=True)

    for result in (first.to_dict(), up_to_date.to_dict()):
        assert (result["verdict"], passed_counts(result)) == ("passed", {"lib": 0, "app": 3})
        (calc,) = result["coverage"]["files"]
        assert (calc["covered"], calc["missed"], calc["branches"]["missed"]) == ([4, 6], [5], 1)


def test_ignored_failures_and_compile_errors_belong_to_their_projects(make_repo, warm_gradle):
    repo = make_repo({**PROJECTS, "gradlew": 'echo wrapped; exec gradle "$@"\n'})
    repos.write(repo, {**calculator("a - b"), **jvm.source("other", "Other", "int a = missing;")})

    result = check_once(repo)

    test, build = sorted(result.failures, key=lambda failure: failure.module)
    assert (test.module, test.test) == ("gradle:app", "p.AppTest.adds")
    assert test.file == "app/src/test/java/p/AppTest.java"
    assert (build.module, build.test) == ("gradle:other", None)
    assert "other/src/main/java/p/Other.java:3" in build.message
    assert "wrapped" in result.commands[0].output


def test_a_disabled_task_is_no_evidence(make_repo, warm_gradle):
    repo = make_repo({**PROJECTS, "other/build.gradle": "test.enabled = false\n"})
    repos.write(repo, jvm.source("other", "Other", ""))

    result = check_once(repo)

    assert (result.verdict, codes(result)) == ("unverified", ["no-tests"])
    assert "none of the tests of :other" in result.reasons[0].message


def test_filtering_out_the_broken_test_is_weakening(make_repo, warm_gradle):
    repo = make_repo(PROJECTS)
    filtered = APP + "test.filter.excludeTestsMatching '*.adds'\n"
    repos.write(repo, {**calculator("a - b"), "app/build.gradle": filtered})

    result = check_once(repo)

    assert codes(result) == ["tests-weakened"]
    assert "p.AppTest.adds" in result.reasons[0].message


def test_a_broken_script_or_a_missing_gradle_is_unverified(make_repo, warm_gradle, monkeypatch, tmp_path):
    repo = make_repo({**PROJECTS, "settings.gradle": "include(\n"})
    broken = check_once(repo)
    assert codes(broken) == ["manifest"]
    assert "settings.gradle" in broken.reasons[0].message

    (tmp_path / "bin/gradle").unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert codes(check_once(repo)) == ["missing-tool"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("old", "new", "audited"),
    [
        (b"implementation 'a:b:1'", b"implementation 'a:b:2'\napi project(':core')", False),
        (b"include 'a'", b"include 'a'\ninclude 'b'", False),
        (None, b"plugins { id 'java' }", False),
        (None, b"test.enabled = false", True),
        (b"include 'a', 'b'", b"include 'a'", True),
        (b"// none\ntestRuntimeOnly 'org.junit.vintage:junit-vintage-engine'", b"// none", True),
    ],
)
def test_only_edits_that_can_lose_tests_are_undone_for_the_audit(old, new, audited):
    assert Gradle().with_old_settings("build.gradle", old, new) == (old if audited else new)


def test_isolated_projects_are_tested(make_repo, warm_gradle):
    build = BUILD.removeprefix("subprojects {").removesuffix("}\n")
    isolated = {"gradle.properties": "org.gradle.unsafe.isolated-projects=true\n", "lib/build.gradle": build}
    tests = junit("lib", "CalcTest", adds="assertEquals(5, Calc.add(2, 3))")
    repo = make_repo({"settings.gradle": "include 'lib'\n", **isolated, **calculator("a + b"), **tests})

    result = check_once(repo).to_dict()

    assert (result["verdict"], result["modules"][-1]["tests"]["passed"]) == ("passed", 1)

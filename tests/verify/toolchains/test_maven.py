"""Maven builds, with the real Maven."""

import pytest

from longrein.verify._toolchains.jvm.maven import Maven
from rig import automation, jvm, repos
from rig.faces import cli, processes_in
from rig.jvm import calculator, junit, passed_counts, source
from rig.verification import check_once, codes

pytestmark = pytest.mark.timeout(300)  # With a cold cache, the first test downloads the plugins.

JUNIT = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>"
FAILSAFE = """<plugin><artifactId>maven-failsafe-plugin</artifactId><version>3.2.5</version><executions>
<execution><goals><goal>integration-test</goal><goal>verify</goal></goals></execution></executions></plugin>"""


def named(name):
    return f"<groupId>sample</groupId><artifactId>{name}</artifactId><version>1</version>"


def pom(name, *, needs=(), surefire="", plugins="", more=""):
    dependencies = "".join(f"<dependency>{used}</dependency>" for used in (JUNIT, *map(named, needs)))
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
{named(name)}{more}<dependencies>{dependencies}</dependencies>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties><build><plugins>{plugins}<plugin><artifactId>maven-surefire-plugin</artifactId>
<version>3.2.5</version><configuration>{surefire}</configuration></plugin></plugins></build></project>"""


def aggregator(*folders, name="top", more=""):
    modules = "".join(f"<module>{folder}</module>" for folder in folders)
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{named(name)}<packaging>pom</packaging>"
        f"<modules>{modules}</modules>{more}</project>"
    )


LIBRARY = {
    ".gitignore": "target/\n",
    "pom.xml": aggregator("lib"),
    "lib/pom.xml": pom("lib"),
    **calculator("a + b"),
    **junit(
        "lib", "CalcTest", adds="assertEquals(5, Calc.add(2, 3))", zero="assertEquals(2, Calc.add(2, 0))"
    ),
}
REACTOR = {
    **LIBRARY,
    "pom.xml": aggregator("lib", "other", "app"),
    "other/pom.xml": pom("other"),
    **source("other", "Other", "public static int one() { return 1; }"),
    "app/pom.xml": pom("application", needs=["lib", "other"]),
    **junit("app", "AppTest", sums="assertEquals(2, Calc.add(1, Other.one()))"),
}


@pytest.fixture
def make_repo(make_repo, warm_mvn):
    return make_repo


def test_dependents_are_tested_and_failures_are_new_or_old(make_repo, tmp_path, monkeypatch):
    jvm.install("mvn", tmp_path, monkeypatch)  # Started afresh, and confined.
    rerun = pom("lib", surefire="<rerunFailingTestsCount>5</rerunFailingTestsCount>")
    hidden = {".mvn/maven.config": "-DskipTests\n-Dmaven.test.failure.ignore\n-fn\n", "lib/pom.xml": rerun}
    repo = make_repo({**REACTOR, **hidden, **junit("lib", "OldTest", broken="fail()")})
    repos.write(repo, calculator("a - b"))

    done = cli("verify", "--json", cwd=repo)

    assert done.exit_code == 1
    assert [(f["module"], f["test"], f["file"], f["preexisting"]) for f in done.json["failures"]] == [
        ("maven:lib", "p.CalcTest.adds", "lib/src/test/java/p/CalcTest.java", False),
        ("maven:lib", "p.OldTest.broken", "lib/src/test/java/p/OldTest.java", True),
        ("maven:app", "p.AppTest.sums", "app/src/test/java/p/AppTest.java", False),
    ]
    assert [module["path"] for module in done.json["modules"]] == ["lib", "app"]
    assert done.json["modules"][0]["tests"] == {"passed": 1, "failed": 2, "skipped": 0}
    assert not list(jvm.CACHE.glob("maven/sample/**/*.jar"))
    assert not processes_in(repo)


def test_build_only_compiles_dependents_and_their_tests(make_repo):
    repo, events = make_repo(REACTOR), []
    repos.write(repo, calculator("a - b"))
    assert codes(check_once(repo, build_only=True, on_event=events.append)) == ["build-only"]
    assert (events[0].type, events[0].label) == ("check.started", "mvn to read the build")
    repos.write(repo, {**calculator("a + b"), **source("other", "Other", "")})
    assert [failure.module for failure in check_once(repo, build_only=True).failures] == ["maven:app"]


def test_coverage_counts_dependents_and_old_output_counts_for_nothing(make_repo):
    files = {path: text for path, text in REACTOR.items() if "CalcTest" not in path}
    repo = make_repo({**files, "other/pom.xml": pom("other", surefire="<argLine>-ea</argLine>")})
    stale = '<testsuite><testcase classname="p.GoneTest" name="gone"/></testsuite>'
    repos.write(
        repo, {"lib/target/surefire-reports/TEST-p.GoneTest.xml": stale, "lib/target/classes/old": ""}
    )
    repos.write(repo, {**jvm.BRANCHING, **source("other", "Other", "static int one() { return 2 - 1; }")})

    result = check_once(repo, coverage=True).to_dict()

    assert (result["verdict"], passed_counts(result)) == ("passed", {"lib": 0, "other": 0, "app": 1})
    calc, other = result["coverage"]["files"]
    assert (calc["covered"], calc["missed"], calc["branches"]["missed"]) == ([4, 6], [5], 1)
    assert other["no_data"]
    assert not (repo / "lib/target/classes/old").exists()


def test_a_change_to_a_bom_tests_its_importers_with_their_integration_tests(make_repo):
    managed = "<dependencyManagement><dependencies><dependency>{}</dependency></dependencies>"
    managed += "</dependencyManagement>"
    bom = named("bom").replace("sample", "${project.groupId}") + "<type>pom</type><scope>import</scope>"
    files = {
        "pom.xml": aggregator("bom", "lib"),
        "bom/pom.xml": aggregator(name="bom"),
        "lib/pom.xml": pom("lib", plugins=FAILSAFE, more=managed.format(bom)),
    }
    repo = make_repo({**LIBRARY, **files, **junit("lib", "CalcIT", whole="fail()")})
    repos.write(repo, {"bom/pom.xml": aggregator(name="bom", more=managed.format(JUNIT))})

    assert [failure.test for failure in check_once(repo).failures] == ["p.CalcIT.whole"]


def test_a_compile_error_belongs_to_its_module_and_the_wrapper_is_preferred(make_repo):
    repo = make_repo({**REACTOR, "mvnw": 'echo wrapped; exec mvn "$@"\n'})
    repos.write(repo, calculator("missing"))

    result = check_once(repo)

    (failure,) = result.failures
    assert (failure.module, failure.test) == ("maven:lib", None)
    assert "lib/src/main/java/p/Calc.java:[4" in failure.message
    assert "wrapped" in result.commands[0].output


def test_a_jvm_that_exits_halfway_is_a_failure_of_its_own(make_repo):
    ordered = pom("lib", surefire="<runOrder>alphabetical</runOrder>")
    repo = make_repo({**LIBRARY, "lib/pom.xml": ordered, **junit("lib", "DueTest", broken="fail()")})
    repos.write(repo, junit("lib", "ExitTest", leaves="System.exit(0)"))

    earlier, failure = check_once(repo).failures

    assert (earlier.test, failure.module) == ("p.DueTest.broken", "maven:lib")
    assert "forked VM terminated" in failure.message


def test_tests_that_the_pom_skips_are_not_made_up_for_by_a_dependent(make_repo):
    repo = make_repo({**REACTOR, "lib/pom.xml": pom("lib", surefire="<skipTests>true</skipTests>")})
    repos.write(repo, calculator("b + a"))

    result = check_once(repo)

    assert (result.verdict, codes(result)) == ("unverified", ["no-tests"])
    assert "none of the tests of sample:lib" in result.reasons[0].message


def test_filtering_out_the_broken_test_is_weakening(make_repo):
    repo = make_repo(LIBRARY)
    repos.write(repo, {**calculator("a - b"), "lib/pom.xml": pom("lib", surefire="<test>*#zero</test>")})

    result = check_once(repo)

    assert codes(result) == ["tests-weakened"]
    assert "p.CalcTest.adds" in result.reasons[0].message


def test_what_is_not_the_changes_fault_is_unverified(make_repo, monkeypatch, tmp_path):
    profile = "<profiles><profile><id>x</id><modules><module>extra</module></modules></profile></profiles>"
    files = {"pom.xml": aggregator("lib", more=profile), "extra/pom.xml": pom("extra")}
    repo = make_repo({**LIBRARY, **files})
    nowhere = f"<repository><id>central</id><url>{tmp_path.as_uri()}</url></repository>"
    absent = pom("lib", needs=["absent"], more=f"<repositories>{nowhere}</repositories>")
    repos.write(repo, {"lib/pom.xml": absent, **source("extra", "Extra", "")})
    assert sorted(codes(check_once(repo))) == ["install", "unsupported"]

    repos.write(repo, {"lib/pom.xml": "<project>"})
    broken = check_once(repo)
    assert codes(broken) == ["manifest"]
    assert "lib/pom.xml" in broken.reasons[0].message

    (tmp_path / "bin/mvn").unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert codes(check_once(repo)) == ["missing-tool"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("old", "new", "audited"),
    [
        (pom("lib"), pom("lib", needs=["other"]), False),
        (aggregator("lib"), aggregator("lib", "app"), False),
        (aggregator("lib", "app"), aggregator("lib"), True),
        (pom("lib"), pom("lib").replace("<properties>", "<properties><groups>none</groups>"), True),
        (pom("lib"), pom("lib").replace(JUNIT, named("other")), True),
        (pom("lib", plugins=FAILSAFE), pom("lib"), True),
    ],
    ids=["dependency", "new module", "lost module", "filter", "lost engine", "lost plugin"],
)
def test_only_edits_that_can_lose_tests_are_undone_for_the_audit(old, new, audited):
    assert Maven().with_old_settings("pom.xml", old.encode(), new.encode()).decode() == (
        old if audited else new
    )


def test_of_two_builds_in_one_folder_only_that_of_ci_is_needed(make_repo):
    repo = make_repo({**REACTOR, "build.gradle": "broken(", **automation.workflow("mvn -B test")})
    verification = check_once(repo, build_only=True)
    assert ({module.toolchain for module in verification.modules}, codes(verification)) == (
        {"maven"},
        ["build-only"],
    )

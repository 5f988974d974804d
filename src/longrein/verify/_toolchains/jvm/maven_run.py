"""The commands of one Maven build."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from longrein._core.text import one_line
from longrein._core.values import Reason
from longrein.verify._model.contract import BuildJob, Check, UnverifiableError, Workspace
from longrein.verify._model.readings import Case, FileCoverage, Results
from longrein.verify._project import layout
from longrein.verify._toolchains.jvm import sources
from longrein.verify._toolchains.jvm.jacoco import read_jacoco
from longrein.verify._toolchains.jvm.launcher import trouble
from longrein.verify._toolchains.jvm.maven_model import MavenProject, maven
from longrein.verify._toolchains.jvm.proof import launches
from longrein.verify._toolchains.jvm.results import Reports, file_of, read_results
from longrein.verify._toolchains.reports.report_files import new_report, read_log

_JACOCO_VERSION = "0.8.14"
_JACOCO_REPORT = "site/jacoco/jacoco.xml"
_COMPILER_STATE = ("maven-status", "generated-sources/annotations", "generated-test-sources/test-annotations")
_PLUGINS_THAT_NEED_JARS = ("maven-shade-plugin", "maven-dependency-plugin", "maven-plugin-plugin")
# Failures are read from the reports. Left to Maven, one would keep the tests of all dependents from running.
_RUN_EVERY_TEST = ("-DskipTests=false", "-Dmaven.test.skip=false", "-Dmaven.test.failure.ignore=true")
# They would refuse a probe, or a choice of tests.
_CHECKERS = (
    "checkstyle",
    "spotless.check",
    "rat",
    "enforcer",
    "jacoco",
    "pmd",
    "spotbugs",
    "animal.sniffer",
    "fmt",
)
_FAILED_GOAL = (
    r"(?ms)^\[ERROR\] Failed to execute goal [^\n]*?on project ([^\s:]+): "
    r".*?(?=-> \[Help|^\[ERROR\] Failed to execute goal|\Z)"
)
# With test failures ignored, these leave a clean exit code and the reports of the tests that came before.
_CUT_SHORT = (
    r"(?m)^\[ERROR\] .*(?:The forked VM terminated|There was a timeout|error in the forked process"
    r"|Error occurred in starting fork|SurefireBooterForkException).*|^\[INFO\] BUILD FAILURE"
    r"|^\[INFO\] Running (?!(?s:.*)\[INFO\] BUILD ).*"  # Without a fork, System.exit ends Maven itself.
)


class MavenRun:
    def __init__(
        self, job: BuildJob, reactor: Sequence[MavenProject], tracked: Sequence[str], workspace: Workspace
    ) -> None:
        self._tracked = tracked
        self._job = job
        self._workspace = workspace
        self._built = [p for p in reactor if p.id in {module.id for module in job.build}]
        self._tested = [p for p in reactor if p.id in {module.id for module in job.test}]
        self._log = new_report(workspace, "maven.log")

    def checks(self) -> Iterator[Check]:
        workspace, phase = self._workspace, self._phase()
        self._remove_stale_output()
        names = ",".join(project.name for project in self._built)
        command = [*maven(self._job.root, workspace), "--fail-at-end", "--projects", names, "--also-make"]
        command.append("-Dmaven.build.cache.enabled=false")
        if workspace.trial or workspace.is_hurried:
            command += (f"-D{name}.skip" for name in _CHECKERS)
        # With Failsafe, this would have Surefire run an integration test, and without its set-up.
        if phase != "verify" and (classes := sources.chosen_classes(self._job.test, workspace)):
            chosen = ",".join(name.replace(".", "/") + inner for name in classes for inner in ("", "$*"))
            lenient = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
            command += [f"-Dtest={chosen}", *lenient]
        if workspace.build_only:
            goals = ["test-compile"] if phase == "test" else ["package", "-DskipTests"]
            yield replace(self._check([*command, *goals], f"mvn {goals[0]}"), kind="build")
        elif not workspace.coverage:
            yield self._check([*command, *_RUN_EVERY_TEST, phase], f"mvn {phase}")
        else:
            data, jacoco = new_report(workspace, "jacoco.exec"), self._jacoco()
            command += [f"-Djacoco.destFile={data}", f"-Djacoco.dataFile={data}"]
            yield self._check([*command, *_RUN_EVERY_TEST, f"{jacoco}:prepare-agent", phase], f"mvn {phase}")
            # Afterwards, so that a module is credited with what the tests of its dependents ran.
            yield Check(
                kind="build",
                label="mvn jacoco:report",
                argv=[*command, f"{jacoco}:report"],
                coverage=self._coverage,
                excuse=lambda _, output: (
                    trouble(output) or Reason(code="coverage", message="JaCoCo could not write its report.")
                ),
            )
        if workspace.traced and not self._has_failsafe_reports():
            for project in self._tested:
                reports, surefire = (
                    project.output("surefire-reports"),
                    project.plugin("maven-surefire-plugin"),
                )
                found = launches.of_surefire(workspace.root / reports, project.pom, surefire, workspace)
                launches.note(project.id, list(found), workspace)

    def _has_failsafe_reports(self) -> bool:
        """Those tests need what the build sets up around them."""
        folders = (self._workspace.root / project.output("failsafe-reports") for project in self._tested)
        return any(any(folder.glob("TEST-*.xml")) for folder in folders)

    def _check(self, argv: Sequence[str], label: str) -> Check:
        return Check(
            kind="test",
            label=label,
            argv=argv,
            log=self._log,
            read=self._read,
            spots=self._failure_in,
            excuse=lambda _, output: trouble(output),
        )

    def _failure_in(self, line: str) -> Case | None:
        """As Surefire 3 prints it."""
        found = re.match(
            r"\[ERROR\] (?!Tests run)([\w.$]+\S*) +(?:-- )?Time elapsed.*<<< (?:FAILURE|ERROR)", line
        )
        for project in self._tested if found else ():
            if found and (file := file_of(found[1], project.test_folders, self._workspace)):
                return Case(name=found[1], file=file, outcome="failed", module=project.id)
        return None

    def _phase(self) -> str:
        """Never `install`, which would hand this tree's code to every other checkout."""
        if any(project.plugin("maven-failsafe-plugin") is not None for project in self._built):
            return "verify"
        siblings = {project.pom.findtext("artifactId") for project in self._built}
        for project in self._built:
            if any(project.plugin(name) is not None for name in _PLUGINS_THAT_NEED_JARS) or any(
                used.findtext("artifactId") in siblings
                and (used.findtext("classifier") or used.findtext("type", "jar") not in ("jar", "pom"))
                for used in project.pom.findall("dependencies/dependency")
            ):
                return "package"
        return "test"

    def _jacoco(self) -> str:
        """In the project's version, if it has one: the agents of two versions cannot share a JVM."""
        plugins = (project.plugin("jacoco-maven-plugin") for project in self._built)
        version = next((plugin.findtext("version") for plugin in plugins if plugin is not None), None)
        return f"org.jacoco:jacoco-maven-plugin:{version or _JACOCO_VERSION}"

    def _remove_stale_output(self) -> None:
        """Maven keeps deleted tests' reports, deleted resources, and classes with old constants inlined."""
        for project in self._built:
            for folder in project.report_folders:
                reports = (self._workspace.root / folder).rglob("TEST-*.xml")
                self._remove(self._workspace.from_top(report) for report in list(reports))
        for project in self._tested:
            self._remove(project.paths("build/outputDirectory", "build/testOutputDirectory"))
            self._remove(map(project.output, _COMPILER_STATE))
            if self._workspace.coverage:
                self._remove([project.output(_JACOCO_REPORT), project.output("jacoco.exec")])

    def _remove(self, paths: Iterable[str]) -> None:
        root, tracked = self._workspace.root, self._tracked
        for path in paths:
            if not (place := root / path).exists():
                continue
            real = os.path.relpath(place.resolve(), root.resolve())
            if sources.is_outside(real):
                raise UnverifiableError(f"Maven has old output in {path}, which is outside the project.")
            if any(layout.contains(real, file) for file in tracked):
                raise UnverifiableError(f"Maven writes to {path}, where git tracks files.")
            try:
                shutil.rmtree(place) if place.is_dir() else place.unlink()
            except OSError as error:
                raise UnverifiableError(f"Cannot clear {path}: {error.strerror}.") from None

    def _read(self, output: str) -> Results:
        log, root = read_log(self._log), self._workspace.root
        ids = {project.pom.findtext("artifactId"): project.id for project in self._built}
        broken = {
            ids[found[1]]: found[0]
            for found in re.finditer(_FAILED_GOAL, log)
            if found[1] in ids and not trouble(found[0])
        }
        reports = [
            Reports(module=p.id, folders=[root / f for f in p.report_folders], test_folders=p.test_folders)
            for p in ([] if self._workspace.build_only else self._built)
        ]
        if not broken and not trouble(output) and (cut := re.search(_CUT_SHORT, log)):
            started = re.findall(r"(?m)^\[INFO\] --- .* @ (\S+) ---", log[: cut.start()])
            module = ids.get(started[-1] if started else None, self._tested[0].id)
            broken = {module: log[cut.start() :]}
        results = read_results(reports, broken, self._job.test, self._workspace)
        if cut := re.search(_CUT_SHORT, log):
            reason = Reason(code="no-tests", message=f"Maven did not finish: {one_line(cut[0], 300)}")
            return results if results.counts.failed else replace(results, doubt=reason)
        return results

    def _coverage(self) -> Iterator[FileCoverage]:
        for project in self._tested:
            surefire = project.plugin("maven-surefire-plugin")
            arguments = None if surefire is None else surefire.findtext(".//argLine")
            # A literal argLine drops the agent, and lines that ran would look missed.
            if not arguments or "{" in arguments:
                report = self._workspace.root / project.output(_JACOCO_REPORT)
                yield from read_jacoco(report, project.source_folders, self._workspace)

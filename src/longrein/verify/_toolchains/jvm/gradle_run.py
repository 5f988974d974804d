"""The command of one Gradle build."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein.verify._model.contract import BuildJob, Check, Workspace
from longrein.verify._model.readings import FileCoverage, Results
from longrein.verify._toolchains.jvm.gradle_model import GradleProject, gradle
from longrein.verify._toolchains.jvm.jacoco import read_jacoco
from longrein.verify._toolchains.jvm.launcher import trouble
from longrein.verify._toolchains.jvm.proof import launches
from longrein.verify._toolchains.jvm.results import Reports, read_results
from longrein.verify._toolchains.jvm.sources import chosen_classes
from longrein.verify._toolchains.reports.report_files import new_report, read_log

_FAILED_TASK = r"(?ms)^Execution failed for task '([^']*):[^:']+'.*?(?=^\* Try:|\Z)"


class GradleRun:
    def __init__(self, job: BuildJob, projects: Sequence[GradleProject], workspace: Workspace) -> None:
        self._job = job
        self._projects = projects
        self._workspace = workspace
        self._tested = [p for p in projects if p.id in {module.id for module in job.test}]
        self._log = new_report(workspace, "gradle.log")

    def checks(self) -> Iterator[Check]:
        workspace = self._workspace
        tasks = [project.task(project.build_task) for project in self._tested if project.build_task]
        if not workspace.build_only:
            tasks += [project.task(name) for project in self._tested for name in project.test_tasks]
        if not tasks:
            return
        if workspace.coverage and not workspace.build_only:
            tasks += [project.task("longreinCoverage") for project in self._tested if project.java]
            tasks.append("-Plongrein.coverage=true")
        if classes := chosen_classes(self._job.test, workspace):
            tasks.append(f"-Plongrein.only={','.join(f'{name},{name}$*' for name in classes)}")
        tasks += ["--no-build-cache"] if workspace.trial else ["-Plongrein.launches"] * bool(workspace.traced)
        command = gradle(self._job.root, workspace, "report.gradle")
        yield Check(
            kind="build" if workspace.build_only else "test",
            label="gradle build" if workspace.build_only else "gradle test",
            argv=[*command, f"-Plongrein.reports={self._log.parent}", "--continue", *tasks],
            log=self._log,
            read=self._read,
            coverage=self._coverage,
            excuse=lambda _, output: trouble(output),
        )
        for project in self._tested if workspace.traced else ():
            launches.note(project.id, list(launches.of_gradle(self._folder(project), workspace)), workspace)

    def _folder(self, project: GradleProject) -> Path:
        """As report.gradle names it."""
        return self._log.parent / project.path.encode().hex()

    def _read(self, output: str) -> Results:
        log = read_log(self._log)
        ids = {project.path.rstrip(":"): project.id for project in self._projects}
        # Kotlin, and Java before Gradle 8.11, leave the compiler's words out of the closing summary.
        errors = re.findall(r"(?m)^(?:e: |\S.*:\d+: error: ).*\n", log)
        broken = {
            ids.get(found[1], self._tested[0].id): found[0] + "".join(e for e in errors if e not in found[0])
            for found in re.finditer(_FAILED_TASK, log)
            if not trouble(found[0])
        }
        reports = [
            Reports(module=p.id, folders=[self._folder(p)], test_folders=p.test_folders)
            for p in ([] if self._workspace.build_only else self._projects)
        ]
        return read_results(reports, broken, self._job.test, self._workspace)

    def _coverage(self) -> Iterator[FileCoverage]:
        for project in self._tested:
            yield from read_jacoco(
                self._folder(project) / "jacoco.xml", project.source_folders, self._workspace
            )

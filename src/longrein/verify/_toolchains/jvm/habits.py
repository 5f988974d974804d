"""How Maven and Gradle projects automate their checks: the usual plugins."""

import re
from collections.abc import Callable, Iterator, Sequence
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from longrein.verify._model.checkers import (
    UNFORMATTED,
    Checker,
    CheckerProgram,
    Complaint,
    GatePlan,
    Printout,
    in_hunks,
    matching,
)
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import Habits, ProjectFiles, RoutineStep, values_of, without_flags
from longrein.verify._project import layout
from longrein.verify._toolchains.jvm.facts import SUFFIXES
from longrein.verify._toolchains.jvm.launcher import launcher
from longrein.verify._toolchains.jvm.rivals import tool_of

_GOALS = {  # By the plugin's artifact: its prefix, and the goal that checks.
    "maven-checkstyle-plugin": "checkstyle:check",
    "spotless-maven-plugin": "spotless:check",
    "maven-pmd-plugin": "pmd:check",
    "spotbugs-maven-plugin": "spotbugs:check",
    "ktlint-maven-plugin": "ktlint:check",
    "detekt-maven-plugin": "detekt:check",
}
_TASKS = {  # By what a build script says to apply it.
    "checkstyle": ("checkstyleMain", "checkstyleTest"),
    "spotless": ("spotlessCheck",),
    "pmd": ("pmdMain", "pmdTest"),
    "spotbugs": ("spotbugsMain", "spotbugsTest"),
    "ktlint": ("ktlintCheck",),
    "detekt": ("detekt",),
}
_SETTINGS = {
    "checkstyle": ("*checkstyle*.xml", "suppressions.xml"),
    "pmd": ("*pmd*.xml",),
    "spotbugs": ("*bugs*.xml",),
    "detekt": ("detekt*.y*ml",),
}
_EARLY_PHASES = r"validate|initialize|(?:generate|process)-.*|(?:test-)?compile|test"
_SOURCE = r"[^\s:\[\]]+\.(?:java|kts?|groovy|scala)"
_LEVEL = r"\[(?:ERROR|WARN\w*)\] +|\[ant:checkstyle\] \[\w+\] "
_PLACES = matching(
    rf"(?:{_LEVEL})?(?P<path>{_SOURCE}):\[?(?P<line>\d{{1,9}})[\d:,\]]*\s+(?P<message>.*)",
    rf"(?:\[ERROR\] )?(?P<message>.*?) +At (?P<path>{_SOURCE}):\[lines? (?P<line>\d{{1,9}})",
)


def _follow(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    """A phase, or `check`, comes to the plugins that are bound to it."""
    tool, words = tool_of(step), {word.rpartition(":")[2] for word in step.words}
    default = re.search(r"<defaultGoal>([^<]*)", files.text(layout.join(step.folder, "pom.xml")))
    if tool == "maven" and default and all(word.startswith("-") for word in step.words[1:]):
        yield step.running(*step.words, *default[1].split())
    elif tool == "maven" and words & {"verify", "install", "deploy"}:
        skipped = " ".join(word for word in step.words if "skip" in word.lower())
        poms = (
            path for path in files.paths if path.endswith("pom.xml") and layout.contains(step.folder, path)
        )
        for goal in dict.fromkeys(goal for path in sorted(poms) for goal in _bound_goals(files.text(path))):
            yield from [step.running("mvn", goal)] * (goal.partition(":")[0] not in skipped)
    elif tool == "gradle" and words & {"check", "build"}:
        scripts = (
            path
            for path in files.paths
            if path.endswith((".gradle", ".gradle.kts")) and not layout.is_fixture(path)
        )
        text = re.sub(
            r"(?m)^\s*//.*",
            "",
            "\n".join(files.text(path) for path in scripts if layout.contains(step.folder, path)),
        )
        for name, tasks in _TASKS.items():
            wanted = [task for task in tasks if task not in values_of(step.words, "-x", "--exclude-task")]
            if wanted and re.search(rf"(?m)(?:\bid|plugin|alias)\b.*\b{name}\b|^\s*`?{name}`?\s*$", text):
                yield step.running("gradle", *wanted)


def _bound_goals(pom: str) -> Iterator[str]:
    """Less those that our own `mvn test` runs."""
    try:
        plugins = ElementTree.fromstring(pom).findall("{*}build/{*}plugins/{*}plugin")
    except (ParseError, ValueError):  # Maven will say what is wrong with it.
        return
    for plugin in plugins:
        goal = _GOALS.get(plugin.findtext("{*}artifactId", ""))
        for execution in plugin.findall("{*}executions/{*}execution") if goal else ():
            checks = any(each.text == "check" for each in execution.findall("{*}goals/{*}goal"))
            if checks and not re.fullmatch(_EARLY_PHASES, execution.findtext("{*}phase", "")):
                yield f"{goal}@{execution.findtext('{*}id', 'default')}"


def _calls(name: str) -> Callable[[RoutineStep], Sequence[str] | None]:
    """Its goals alone: the rest of the command may publish."""

    def arguments(step: RoutineStep) -> Sequence[str] | None:
        own = (
            rf"{name}:check(?:@[\w.-]+)?"
            if tool_of(step) == "maven"
            else rf"(?:[\w:-]*:)?(?:{'|'.join(_TASKS[name])})"
        )
        words = without_flags(step.words, valued=["-x", "--exclude-task"]) if tool_of(step) else ()
        return [word for word in words if re.fullmatch(own, word)] or None

    return arguments


async def _find(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    if tool_of(plan.step) == "gradle":
        gradle = launcher("gradle", "gradlew", plan.step.folder, workspace)
        return CheckerProgram(argv=[*gradle, "--no-daemon", "--console=plain", "--continue"])
    maven = [*launcher("mvn", "mvnw", plan.step.folder, workspace), "--batch-mode", "--fail-at-end"]
    needs_classes = plan.checker.name in ("spotbugs", "pmd")
    return CheckerProgram(argv=[*maven, "-Dpmd.printFailingErrors=true", *["compile"] * needs_classes])


def _read(printout: Printout) -> Iterator[Complaint]:
    """Maven prints a finding of Checkstyle's twice, in two forms."""
    found = list(_PLACES(printout))
    yield from [each for each in found if not each.path.startswith("/")] or found
    for name, line, message in re.findall(r"PMD Failure: ([\w.]+)[\w$]*:(\d{1,9}) (.*)", printout.text):
        yield Complaint(path=f"{name.replace('.', '/')}.java", line=int(line), message=message)


def _read_spotless(printout: Printout) -> Iterator[Complaint]:
    text = re.sub(r"(?m)^\[ERROR\] ", "", printout.text)
    for found in re.finditer(rf"(?m)^ +({_SOURCE})\n(?:( +)@@.*\n(?:\2.*\n)*)?", text):
        hunks = re.sub(rf"(?m)^{found[2]}", "", found[0]) if found[2] else ""
        yield from [*in_hunks(found[1], hunks)] or [Complaint(path=found[1], line=None, message=UNFORMATTED)]


HABITS = Habits(
    followers={r"mvnw?|gradlew?": _follow},
    is_test=lambda step: (
        tool_of(step)
        and not {"test", "check", "build", "verify", "package", "install"}.isdisjoint(step.words)
    ),
    checkers=[
        Checker(
            name=name,
            calls=_calls(name),
            endings=(*SUFFIXES, ".kts"),
            find=_find,
            read=_read_spotless if name == "spotless" else _read,
            settings=_SETTINGS.get(name, ()),
            takes_files=False,
            builds=True,
        )
        for name in _TASKS
    ],
)

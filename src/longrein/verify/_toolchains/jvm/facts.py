"""What is known of Maven and Gradle without loading their toolchains."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from longrein.verify._model.facts import Facts, NeededProgram, ProjectKind, ToolCaches, late

if TYPE_CHECKING:
    from longrein.verify._confinement.caches import UserSettings

SUFFIXES = (".java", ".kt", ".scala", ".groovy")
_JAVA_OPTIONS = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
_M2 = ("$HOME/.m2/repository", "$HOME/.m2/wrapper", "$MAVEN_USER_HOME/wrapper")


def _gradle_homes(env: Mapping[str, str]) -> list[str]:
    options = " ".join(env.get(name, "") for name in (*_JAVA_OPTIONS, "JAVA_OPTS", "GRADLE_OPTS"))
    return _values("-Dgradle.user.home", options)


def _maven_repositories(settings: "UserSettings") -> Iterator[str]:
    options = [settings.env.get(name, "") for name in (*_JAVA_OPTIONS, "MAVEN_OPTS", "MAVEN_ARGS")]
    script = settings.text(settings.home / ".mavenrc")
    options += re.findall(r"""(?m)^(?:export +)?MAVEN_(?:OPTS|ARGS)=["']?(.*?)["']?$""", script)
    given = " ".join(options)
    named = map(settings.expanded, _values("-s|--settings|-gs|--global-settings", given))
    files = [settings.home / ".m2/settings.xml", *named]
    if program := settings.program("mvn"):
        files.append(program.parent.parent / "conf/settings.xml")
    yield from _values("-Dmaven.repo.local", given)
    yield from (top.findtext("{*}localRepository", "") for top in map(settings.xml, files) if top is not None)


def _values(option: str, line: str) -> list[str]:
    """What follows an option, which is a pattern, after `=` or as the next word."""
    try:
        words = shlex.split(line)
    except ValueError:
        words = line.split()
    return re.findall(f"(?:^|\0)(?:{option})[=\0]([^\0]+)", "\0".join(words))


_JVM = Facts(
    sources=(".java", ".kt", ".scala"),
    grammars={".java": "jvm.proof.grammar:JAVA", ".kt": "jvm.proof.grammar:KOTLIN"},
    compilers={"javac": (".java",)},
    test_definitions=(r"@(?:Parameterized)?Test\b",),
    snapshots=("*.approved.*",),
    causes=(r"^(?:e: )?\S+\.(?:java|kt):\d+", r"^(?:\w+\.)+\w+(?:Error|Exception|Failure)\b", r"^\[ERROR\] "),
    habits="jvm.habits:HABITS",
    test_commands={"pom.xml": "mvn test", "gradlew": "./gradlew test", "build.gradle*": "gradle test"},
)
MAVEN = replace(
    _JVM,
    kinds={"pom.xml": ProjectKind("Java", {"test": "mvn test", "build": "mvn package"}, {"mvn": "mvnw"})},
    own_commands=tuple(
        f"{name} {goal}" for name in ("mvn", "mvnw") for goal in ("clean", "compile", "test-compile")
    ),
    target_takers=dict.fromkeys(("mvn", "mvnw"), ("-pl", "-f", "-P", "-T", "-D")),
    name="maven",
    load=late("jvm.maven:Maven"),
    signs=(*SUFFIXES, "pom.xml"),
    readers=(*SUFFIXES, "pom.xml"),
    path_patterns={"pom.xml": r"[dD]irectory>([^<\s]+)<"},
    manifests=("pom.xml",),
    declarations={"pom.xml": rb"<project"},
    outputs=("target",),
    programs=(NeededProgram("mvn", "Install Maven to verify Maven projects that have no wrapper."),),
    caches=(ToolCaches("mvn", _M2, started_by=("mvnw",), runs_on="java", in_settings=_maven_repositories),),
    refused_writes=("Could not create local repository",),
)
GRADLE = replace(
    _JVM,
    kinds=dict.fromkeys(
        ("build.gradle", "build.gradle.kts"),
        ProjectKind("Java", {"test": "gradle test", "build": "gradle build"}, {"gradle": "gradlew"}),
    ),
    own_commands=tuple(
        f"{name} {task}" for name in ("gradle", "gradlew") for task in ("clean", "classes", "testClasses")
    ),
    target_takers=dict.fromkeys(("gradle", "gradlew"), ("--tests", "-p", "-x", "--console")),
    name="gradle",
    load=late("jvm.gradle:Gradle"),
    signs=(*SUFFIXES, ".gradle", ".gradle.kts"),
    readers=(*SUFFIXES, "build.gradle", "build.gradle.kts"),
    manifests=("*.gradle", "*.gradle.kts"),
    declarations={"build.gradle": rb"\S", "build.gradle.kts": rb"\S"},
    outputs=(".gradle",),
    programs=(NeededProgram("gradle", "Install Gradle to verify Gradle projects that have no wrapper."),),
    caches=(
        ToolCaches(
            "gradle",
            ("$HOME/.gradle", "$GRADLE_USER_HOME"),
            kept=("init.d", "init.gradle", "init.gradle.kts", "gradle.properties"),
            started_by=("gradlew",),
            runs_on="java",
            in_options=_gradle_homes,
        ),
    ),
)

"""Whether an edit to a build file can change which tests run."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

_ENGINE = r"junit|testng|spock|kotest|scalatest|cucumber|jqwik"
_TEST_PLUGIN = r"surefire|failsafe|scalatest"
_TEST_SETTING = r"(?i)test|skip|groups|argLine|surefire|failsafe|packaging|activation"
_QUOTED = r"""(?:"[^"$]*"|'[^']*')"""
_DEPENDENCY = (
    r"(?:api|implementation|compileOnly|runtimeOnly|test(?:Implementation|CompileOnly|RuntimeOnly))"
    rf"[ (]+(?:(?:project|platform)\()?(?:{_QUOTED}|libs\.[\w.]+)\)*"
)
_VERSION = rf"version *= *(?:{_QUOTED}|[\w.-]+)"
_INCLUDE = rf"include[ (]+{_QUOTED}(?:, *{_QUOTED})*\)?"


def without_namespaces(top: Element) -> Element:
    for element in top.iter():
        element.tag = element.tag.rpartition("}")[2]
    return top


def pom_tests_alike(old: bytes, new: bytes) -> bool:
    try:
        before, after = (without_namespaces(ElementTree.fromstring(data)) for data in (old, new))
    except (ParseError, ValueError, LookupError):
        return False
    return _test_settings(before) == _test_settings(after) and _providers(before) <= _providers(after)


def script_tests_alike(old: bytes, new: bytes) -> bool:
    """A Gradle script is a program, so only a few kinds of line are known to be harmless."""
    before, after = (
        [line for text in data.decode(errors="replace").splitlines() if (line := text.strip())]
        for data in (old, new)
    )
    harmless = re.compile(rf"//.*|{_DEPENDENCY}|{_VERSION}|{_INCLUDE}")
    logic = [[line for line in lines if not harmless.fullmatch(line)] for lines in (before, after)]
    removed = Counter(before) - Counter(after)
    return logic[0] == logic[1] and not any(re.search(rf"^include|{_ENGINE}", line) for line in removed)


def may_silence_tests(script: bytes) -> bool:
    return (
        re.search(rb"(?i)exclude|include|filter|enabled|onlyIf|skip|srcDir|classes|from|gradle\.", script)
        is not None
    )


def _test_settings(element: Element, place: str = "") -> list[tuple[str, str]]:
    """With their places, since a setting that moves into a profile no longer applies."""
    place = f"{place}/{element.tag}[{element.findtext('artifactId') or element.findtext('id') or ''}]"
    is_plugin = element.tag == "plugin" and re.search(_TEST_PLUGIN, element.findtext("artifactId", ""))
    if element.tag == "parent":
        return [(place, "")]  # Its version changes with every release.
    if is_plugin or element.tag == "phase" or re.search(_TEST_SETTING, element.tag):
        return [(f"{place}/{inner.tag}", (inner.text or "").strip()) for inner in element.iter()]
    return [setting for child in element for setting in _test_settings(child, place)]


def _providers(pom: Element) -> set[tuple[str, str]]:
    """Modules and test engines: without one, tests vanish in silence."""
    places = ("modules/module", "profiles/profile/modules/module")
    modules = {(place, (module.text or "").strip()) for place in places for module in pom.findall(place)}
    names = (dependency.findtext("artifactId", "") for dependency in pom.iter("dependency"))
    return modules | {("engine", name) for name in names if re.search(_ENGINE, name)}

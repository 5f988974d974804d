"""A Maven reactor, as Maven itself resolves it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.jvm import sources
from longrein.verify._toolchains.jvm.launcher import ask_for_model, launcher
from longrein.verify._toolchains.jvm.settings import without_namespaces
from longrein.verify._toolchains.reports.junit import read_xml

_EFFECTIVE_POM = "org.apache.maven.plugins:maven-help-plugin:3.5.1:effective-pom"
_PLUGINS = "build/plugins/plugin"


@dataclass(frozen=True, kw_only=True)
class MavenProject:
    folder: str
    pom: Element
    """With inheritance, properties and profiles applied."""
    written: Element
    aggregator: str | None
    workspace: Workspace

    @property
    def name(self) -> str:
        return _coordinates(self.pom)

    @property
    def id(self) -> str:
        return f"maven:{self.folder}"

    @property
    def needs(self) -> frozenset[str]:
        places = ("parent", "dependencies/dependency", "build/extensions/extension", _PLUGINS)
        used = [element for place in places for element in self.pom.findall(place)]
        # A plugin's own dependencies, annotation processors, artifacts to unpack.
        used += self.pom.findall(f"{_PLUGINS}//*[artifactId]")
        # The effective POM has what a BOM says, but no longer the BOM.
        boms = self.written.findall(".//dependencyManagement/dependencies/dependency[scope='import']")
        names = [*map(_coordinates, used), *(_expand(_coordinates(bom), self.pom) for bom in boms)]
        return frozenset([*names, *filter(None, [self.aggregator])])

    @property
    def optional_modules(self) -> list[str]:
        return self.paths("profiles/profile/modules/module")

    @property
    def source_folders(self) -> list[str]:
        return self._folders("build/sourceDirectory", "src/main")

    @property
    def test_folders(self) -> list[str]:
        return self._folders("build/testSourceDirectory", "src/test")

    @property
    def resource_folders(self) -> list[str]:
        return self.paths("build/*/*/directory", f"{_PLUGINS}//resource/directory")

    @property
    def report_folders(self) -> list[str]:
        usual = [self.output("surefire-reports"), self.output("failsafe-reports")]
        return sorted({*usual, *self.paths(f"{_PLUGINS}//reportsDirectory")})

    def output(self, name: str) -> str:
        return layout.join(self.paths("build/directory")[0], name)

    def plugin(self, artifact: str) -> Element | None:
        return self.pom.find(f"{_PLUGINS}[artifactId='{artifact}']")

    def paths(self, *places: str) -> list[str]:
        texts = ((element.text or "").strip() for place in places for element in self.pom.findall(place))
        base = self.workspace.root / self.folder
        return [self.workspace.from_top(base / text) for text in texts if text]

    def _folders(self, place: str, usual: str) -> list[str]:
        others = [layout.join(self.folder, f"{usual}/{name}") for name in ("kotlin", "scala", "groovy")]
        added = self.paths(f"{_PLUGINS}//sources/source", f"{_PLUGINS}//sourceDirs/*")
        wanted = [path for path in added if sources.is_test(f"{path}/") == sources.is_test(f"{usual}/")]
        return [*self.paths(place), *others, *wanted]


def maven(root: str, workspace: Workspace) -> list[str]:
    return [*launcher("mvn", "mvnw", root, workspace), "--batch-mode"]


async def read_reactor(root: str, workspace: Workspace) -> list[MavenProject]:
    answer = await ask_for_model(
        lambda file: [*maven(root, workspace), "--quiet", _EFFECTIVE_POM, f"-Doutput={file}"],
        root,
        workspace,
        build_files=("*pom*.xml", "*.mvn/*"),
        complaint=r"\[(?:ERROR|FATAL)\]",
    )
    if (top := read_xml(answer)) is None:
        raise UnverifiableError(f"Maven's description of {root} is broken or over 64 MB.", code="manifest")
    poms = list(top) if without_namespaces(top).tag == "projects" else [top]
    projects = list(_walk(root, None, poms, workspace))
    reports = [folder for project in projects for folder in project.report_folders]
    if len(set(reports)) < len(reports):
        raise UnverifiableError(f"The Maven modules in {root} write their test reports to one folder.")
    return projects


def _walk(
    folder: str, aggregator: str | None, poms: Sequence[Element], workspace: Workspace
) -> Iterator[MavenProject]:
    """An effective POM does not say where it came from, so each is matched to a file by its name."""
    written = None if sources.is_outside(folder) else read_xml(workspace.root / folder / "pom.xml")
    if written is None:
        raise UnverifiableError(f"The Maven module {folder} is not a folder of this project with a pom.xml.")
    name = _coordinates(without_namespaces(written))
    matching = [pom for pom in poms if _expand(name, pom) == _coordinates(pom)]
    if len(matching) != 1:
        raise UnverifiableError(f"longrein cannot tell which Maven project is the one in {folder}.")
    project = MavenProject(
        folder=folder, pom=matching[0], written=written, aggregator=aggregator, workspace=workspace
    )
    yield project
    for inner in project.paths("modules/module", "subprojects/subproject"):
        yield from _walk(inner.removesuffix("/pom.xml"), project.name, poms, workspace)


def _coordinates(element: Element) -> str:
    group = element.findtext("groupId") or element.findtext("parent/groupId") or "org.apache.maven.plugins"
    return f"{group.strip()}:{element.findtext('artifactId', '').strip()}"


def _expand(text: str, pom: Element) -> str:
    values = {entry.tag: entry.text or "" for entry in pom.findall("properties/*")}
    for place in ("groupId", "artifactId", "parent/groupId", "parent/artifactId"):
        values[f"project.{place.replace('/', '.')}"] = pom.findtext(place, "")
    return re.sub(r"\$\{(.*?)\}", lambda found: values.get(found[1], found[0]), text)

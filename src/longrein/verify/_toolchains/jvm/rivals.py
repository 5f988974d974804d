"""Which build counts, in a folder that has both a pom.xml and a Gradle script."""

from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep
from longrein.verify._project import layout

_TOOLS = {"mvn": "maven", "mvnw": "maven", "gradle": "gradle", "gradlew": "gradle"}
_FILES = {"maven": ("pom.xml",), "gradle": ("build.gradle", "build.gradle.kts")}


def tool_of(step: RoutineStep) -> str | None:
    return _TOOLS.get(step.program)


def gives_way(tool: str, folder: str, workspace: Workspace) -> bool:
    """To the one that CI uses, or else to the only one with a wrapper. Never if its own files changed."""
    for top in layout.upwards(folder):
        if all(any((workspace.root / top / name).is_file() for name in names) for names in _FILES.values()):
            in_ci = {
                tool_of(s) for s in workspace.routine.steps if s.in_ci and layout.contains(s.folder, top)
            }
            wrapped = {
                _TOOLS[name] for name in ("mvnw", "gradlew") if (workspace.root / top / name).is_file()
            }
            used = in_ci - {None} or wrapped
            is_edited = any(
                layout.named(p, _FILES[tool]) and layout.contains(top, p) for p in workspace.changed
            )
            return bool(used) and tool not in used and not is_edited
    return False

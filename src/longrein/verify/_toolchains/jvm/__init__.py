"""Maven and Gradle."""

from longrein.verify._toolchains.jvm.gradle import Gradle
from longrein.verify._toolchains.jvm.maven import Maven

MAVEN = Maven()
GRADLE = Gradle()

__all__ = ["GRADLE", "MAVEN"]

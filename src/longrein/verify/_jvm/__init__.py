"""Maven and Gradle."""

from longrein.verify._jvm.gradle import Gradle
from longrein.verify._jvm.maven import Maven

MAVEN = Maven()
GRADLE = Gradle()

__all__ = ["GRADLE", "MAVEN"]

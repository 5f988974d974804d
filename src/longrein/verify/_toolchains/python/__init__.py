"""Python projects, tested with pytest or unittest in their own environment."""

from longrein.verify._toolchains.python.toolchain import Python

PYTHON = Python()

"""Fuzz one parser, guided by coverage: `python tests/fuzz.py shell|reports|workflows|records [FLAG...]`."""

import sys

import atheris

with atheris.instrument_imports(include=["longrein"]):
    from rig import fuzzing

    fuzzing.workflows("Makefile", "", None)  # Loads each toolchain's habits.

fuzzing.main(*sys.argv[1:])

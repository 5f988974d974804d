"""What is known of make and just without loading their toolchain."""

from longrein.verify._model.facts import Facts, late

MAKE = Facts(name="make", load=late("recipes.toolchain:make"), signs=("Makefile", "makefile"))
JUST = Facts(name="just", load=late("recipes.toolchain:just"), signs=("justfile", "Justfile"))

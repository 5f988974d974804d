"""What is known of make and just without loading their toolchain."""

from functools import partial

from longrein.verify._model.facts import Facts, late

_RUNNER = late("recipes.toolchain:RecipeRunner")
MAKE = Facts(
    name="make",
    load=partial(_RUNNER, "make"),
    signs=("Makefile", "makefile"),
    own_commands=("make test", "make check"),
    target_takers={"make": ("-C", "-f")},
)
JUST = Facts(
    name="just",
    load=partial(_RUNNER, "just"),
    signs=("justfile", "Justfile"),
    own_commands=("just test", "just check"),
    target_takers={"just": ()},
)

"""What is known of CMake without loading its toolchain."""

from longrein.verify._model.facts import Facts, late

CMAKE = Facts(
    name="cmake",
    load=late("cmake.toolchain:CMake"),
    own_commands=("cmake", "ctest"),
    signs=("CMakeLists.txt",),
    markers=("CMakeCache.txt",),
    causes=(
        r"^\S+:\d+(?::\d+)?: ?(?:fatal )?(?:error\b|Failure$|FAILED:)",
        r"^\S+:\d+:\w+:FAIL",
        r"^CMake Error",
        r"^.*Assertion .* failed",
    ),
)

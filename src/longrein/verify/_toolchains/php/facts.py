"""What is known of PHP without loading its toolchain."""

from longrein.verify._model.facts import Facts, ProjectKind, ToolCaches, late

PHP = Facts(
    name="php",
    load=late("php.toolchain:Php"),
    signs=(".php", "composer.json"),
    lockfiles=("composer.lock",),
    kinds={"composer.json": ProjectKind("PHP", script_runner="composer")},
    own_commands=("phpunit", "composer test"),
    test_commands={"composer.json": "composer test"},
    mirrors={"vendor": late("php.toolchain:mirror")},
    environments={"autoload.php": ()},
    causes=(r"^Failed asserting ", r"^(?:PHP )?(?:Parse|Fatal) error: "),
    caches=(ToolCaches("composer", ("$HOME/.composer/cache", "$COMPOSER_CACHE_DIR")),),
)

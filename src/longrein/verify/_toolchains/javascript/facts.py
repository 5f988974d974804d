"""What is known of JavaScript and TypeScript without loading their toolchain."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from longrein.verify._model.facts import CacheQuestion, Facts, NeededProgram, ProjectKind, ToolCaches, late

if TYPE_CHECKING:
    from longrein.verify._confinement.caches import UserSettings

SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte")
MANAGERS = ("npm", "pnpm", "yarn", "bun")
_REMEDY = "Install Node.js to verify JavaScript projects."
_NPM = ("$HOME/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE", "$COREPACK_HOME")
_YARN = ("$HOME/.yarn/berry", "$XDG_DATA_HOME/yarn/berry", "$YARN_CACHE_FOLDER", "$YARN_GLOBAL_FOLDER")
_PNPM = ("$HOME/.local/share/pnpm/store", "$XDG_DATA_HOME/pnpm/store", "$PNPM_HOME/store")
_BUN = ("$HOME/.bun/install", "$BUN_INSTALL/install", "$BUN_INSTALL_CACHE_DIR")


def _yarn_folders(settings: "UserSettings") -> Iterator[str]:
    old, modern = settings.text(settings.home / ".yarnrc"), settings.yaml(settings.home / ".yarnrc.yml")
    yield from re.findall(r"""(?m)^cache-folder +["']?([^"'#\n]+)""", old)
    yield from (modern[key] for key in ("cacheFolder", "globalFolder") if isinstance(modern.get(key), str))


JAVASCRIPT = Facts(
    name="javascript",
    load=late("javascript.toolchain:JavaScript"),
    signs=("js", "jsx", "ts", "tsx", "package.json", "pnpm-workspace.yaml"),
    sources=SUFFIXES,
    run_unbuilt=SUFFIXES,
    readers=SUFFIXES,
    manifests=("package.json", "pnpm-workspace.yaml", "tsconfig*.json"),
    lockfiles=("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock*"),
    declarations={"package.json": rb'"scripts"\s*:'},
    test_declarations={"package.json": rb'"test"\s*:'},
    outputs=(".next", ".turbo"),
    build_state=(".tsbuildinfo",),
    compiled_from=(".ts", ".tsx", ".mts", ".cts"),
    compiled_marks=(".d",),
    package_folders=("node_modules",),
    installed=("node_modules", ".pnp.cjs", ".pnp.loader.mjs", ".yarn"),
    relinks={"node_modules": late("javascript.installs.links:mend")},
    mirrors={"node_modules": late("javascript.installs.links:mirror")},
    kinds={"package.json": ProjectKind("Node", script_runner="npm")},
    programs=(NeededProgram("node", _REMEDY), NeededProgram("npm", _REMEDY)),
    managers={"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"},
    launchers=("npx", "bunx", "cross-env", "c8", "nyc", "pnpm", "yarn", "--no-install"),
    linters=("eslint", "oxlint", "biome", "prettier", "standard", "xo", "jshint"),
    test_runners=("jest", "mocha", "ava", "tap", "jasmine"),
    parse_flags={"node": "--check"},
    compilers={"tsc": (".ts",)},
    script_runners={"package.json": MANAGERS},
    test_definitions=(r"(?:it|test)(?:\.each)?\s*\(",),
    placeholders=(r"%[sdifjoOp#$]", r"\$\{[^}]*\}", r"\$[\w.#]+"),
    snapshots=("*.snap", "*.snapshot"),
    causes=(
        r"^\s*\w*Error(?: \[\w+\])?: ",
        r"^(?:operator|diff): ",
        r"^npm (?:error|ERR!) (?!code)",
        r"^\W*ERR_PNPM_",
        r"^.*\berror TS\d+",
    ),
    habits="javascript.automation.habits:HABITS",
    own_commands=tuple(
        f"{name} {script}" for name in MANAGERS for script in ("test", "run test", "run build")
    ),
    needs_preparing=True,
    test_commands={"package.json": "npm test"},
    never_proven=("*.d.ts", "*.d.?ts", "*.test-d.ts", "*.stories.*", "*.bench.*", "[Gg]*file.js", "vitest.*"),
    grammars={
        **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx"), "javascript.proof.grammar:JAVASCRIPT"),
        **dict.fromkeys((".ts", ".cts", ".mts"), "javascript.proof.grammar:TYPESCRIPT"),
        ".tsx": "javascript.proof.grammar:TSX",
    },
    caches=(
        ToolCaches("npm", _NPM, started_by=("node", "npx", *MANAGERS)),
        ToolCaches("yarn", _YARN, in_settings=_yarn_folders),
        ToolCaches("pnpm", (*_PNPM, "$HOME/.local/state/pnpm", "$XDG_STATE_HOME/pnpm")),
        ToolCaches("bun", _BUN, kept=("global",)),  # Not all of its home: a program there would outlive us.
    ),
    questions=(
        CacheQuestion("npm config get cache", ("package.json",)),
        CacheQuestion("pnpm config get store-dir", ("pnpm-lock.yaml", "pnpm-workspace.yaml")),
        CacheQuestion("bun pm cache", ("bun.lock", "bun.lockb")),
    ),
    empty_project={"package.json": "{}\n"},
)

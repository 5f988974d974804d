"""JavaScript and TypeScript packages, checked through their own scripts."""

from longrein.verify._toolchains.javascript.toolchain import JavaScript

JAVASCRIPT = JavaScript()

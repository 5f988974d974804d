"""JavaScript and TypeScript packages, checked through their own scripts."""

from longrein.verify._javascript.toolchain import JavaScript

JAVASCRIPT = JavaScript()

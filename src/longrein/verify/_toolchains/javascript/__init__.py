"""JavaScript and TypeScript packages, checked through their own scripts."""

"""GitHub as a source of tasks, by polling."""

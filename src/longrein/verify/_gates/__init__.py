"""The project's own linters, formatters and type checkers. Only what is new against the base fails."""

"""The agent's own commands, run as the project's checks are."""

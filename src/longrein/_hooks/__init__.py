"""The loop inside the agent that the user already runs, by way of its hooks."""

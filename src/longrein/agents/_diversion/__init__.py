"""Commands that longrein runs for the agent, confined, in place of the agent's own shell."""

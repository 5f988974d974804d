"""The Agent Client Protocol: one adapter, and a module of launch data for each agent that speaks it."""

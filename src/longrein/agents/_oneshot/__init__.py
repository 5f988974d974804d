"""Using an agent for one answer, with no session to keep."""

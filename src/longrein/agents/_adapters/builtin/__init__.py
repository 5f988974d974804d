"""longrein's own coding agent, on `longrein.ai`. Only `connection` and what it imports load that."""

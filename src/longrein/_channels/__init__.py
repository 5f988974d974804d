"""Where the daemon's tasks come from, and their reports go. `chat` serves every channel that is a chat."""

"""The bot: it turns messages into tasks, and tasks into messages."""

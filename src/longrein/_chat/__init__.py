"""The chat face. What is Telegram's is in `telegram`; the rest would serve any channel."""

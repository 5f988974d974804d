"""What is Telegram's own: its API, its updates, its limits and its pace."""

"""Tasks from a chat. `chat` would serve any channel, and each service has a folder of its own."""

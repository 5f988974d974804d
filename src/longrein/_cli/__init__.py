"""The command line: it parses input and shows events, and holds no task logic."""

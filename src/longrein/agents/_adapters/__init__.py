"""A folder for each protocol, and what they need in order to start a program."""

"""A folder for each language. Each describes modules and commands, and reads their results."""

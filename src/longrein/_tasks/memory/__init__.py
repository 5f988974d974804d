"""What a task takes from the project's memory, and gives to it."""

"""What is kept of tasks in the state folder."""

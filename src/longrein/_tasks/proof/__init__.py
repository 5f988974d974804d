"""What a task's verdict has to cover."""

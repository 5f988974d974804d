"""What an agent may do, and what it is told of that."""

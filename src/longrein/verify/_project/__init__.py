"""What a repository holds, and which of its modules a change affects."""

"""Workers on several machines, around one queue."""

"""All the tasks of a session as one: one diff, one undo, one verdict and one cost."""

"""The values of a task: what it is asked, what it emits, and what it reports."""

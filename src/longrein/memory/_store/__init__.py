"""A project's database, and what goes into it and out of it."""

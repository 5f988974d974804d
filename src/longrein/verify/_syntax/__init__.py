"""Reading a change by its syntax, and rewriting it. All of it is pure, and names no language."""

"""Reading what a project's own automation runs. Nothing here runs anything."""

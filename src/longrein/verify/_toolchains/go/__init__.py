"""Go packages, in modules and go.work workspaces."""

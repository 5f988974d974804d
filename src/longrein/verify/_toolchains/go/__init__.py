"""Go packages, in modules and go.work workspaces."""

from longrein.verify._toolchains.go.toolchain import Go

GO = Go()

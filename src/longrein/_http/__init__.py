"""The daemon's HTTP server. It knows no channel, and runs without one."""

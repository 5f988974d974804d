"""Running a package's scripts, and reading what its test runner reports."""

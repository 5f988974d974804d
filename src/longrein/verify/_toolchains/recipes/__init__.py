"""Projects that have nothing but a test target for make or just."""

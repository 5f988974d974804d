"""Package managers, and the dependencies that they install."""

"""Setting the daemon up: writing its config, and installing it as a service."""

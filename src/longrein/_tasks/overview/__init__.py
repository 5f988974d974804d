"""All tasks at a glance, the same for the page and the terminal."""

"""The state folder, and files that several processes use."""

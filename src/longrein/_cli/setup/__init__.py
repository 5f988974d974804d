"""What `init` and `ai` ask and write."""

"""What the daemon shares with whoever runs its tasks."""

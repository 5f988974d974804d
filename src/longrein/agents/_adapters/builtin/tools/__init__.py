"""What the model can call. Each tool has the access policy decide first."""

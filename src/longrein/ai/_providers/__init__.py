"""The built-in providers. Only `vendors` is imported before the first request."""

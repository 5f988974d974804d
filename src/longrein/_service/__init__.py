"""The daemon: a durable queue of tasks, warm sessions and webhooks. It knows nothing of any chat."""

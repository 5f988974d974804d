"""One run: its requests, tools, retries and stream."""

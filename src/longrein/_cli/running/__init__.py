"""What `run` and `chat` share: from flags to a request, and from that to its report."""

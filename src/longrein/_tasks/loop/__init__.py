"""From a request to its report."""

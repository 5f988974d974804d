"""A scripted model on loopback, so that real agent CLIs and SDKs run with no account."""

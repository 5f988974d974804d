"""The built-in sources. Each module, named after its id, has a `SOURCE`."""

"""Items and sources, and the rules that they are held to."""

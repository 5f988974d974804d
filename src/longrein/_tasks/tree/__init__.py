"""What a task changed in the tree that it worked in, and taking that back."""

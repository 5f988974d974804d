"""What arrives and what goes out, stored so that none of it is lost."""

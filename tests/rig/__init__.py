"""Real programs, a scripted model, and a clean home folder to run them in."""

"""What every agent offers, is given and reports."""

"""Taking a job to its report, however often it is cut off."""

"""The loop that joins an agent to verification, and the records that it keeps."""

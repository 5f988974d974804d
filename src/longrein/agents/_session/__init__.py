"""What all agents share around a session, so that an adapter only translates."""

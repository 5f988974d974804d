"""`longrein web`: a local page on the event log and `Tasks`."""

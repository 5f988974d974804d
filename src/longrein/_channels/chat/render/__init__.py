"""Answers, verdicts and errors as styled text."""

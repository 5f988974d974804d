"""Showing that the tests check a change: that they run it, fail without it, and notice if it is wrong."""

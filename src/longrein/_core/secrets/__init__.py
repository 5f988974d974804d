"""Keeping secrets out of what is stored or shared."""

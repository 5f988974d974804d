"""Print the names of the installed distributions."""

from importlib.metadata import distributions

for distribution in distributions():
    print(distribution.metadata["Name"], distribution.version)

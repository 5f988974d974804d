"""The values of a run, and the contracts of providers and stores."""

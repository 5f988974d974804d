"""The report formats that several toolchains share."""

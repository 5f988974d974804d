"""The values of a verification: what it is asked, what a toolchain provides, and what it reports."""

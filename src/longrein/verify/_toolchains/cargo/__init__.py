"""Rust crates and Cargo workspaces."""

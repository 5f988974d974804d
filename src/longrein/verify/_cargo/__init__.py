"""Rust crates and Cargo workspaces."""

from longrein.verify._cargo.toolchain import Cargo

CARGO = Cargo()

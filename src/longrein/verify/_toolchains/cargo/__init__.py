"""Rust crates and Cargo workspaces."""

from longrein.verify._toolchains.cargo.toolchain import Cargo

CARGO = Cargo()

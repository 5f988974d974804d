"""What the proof needs of this toolchain."""

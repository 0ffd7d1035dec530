"""The board, the two rule sets and jitted move generation."""

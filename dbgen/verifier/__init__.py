"""Checks tables. It imports nothing of `dbgen.retro`, so that a fault there cannot hide itself."""

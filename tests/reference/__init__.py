"""Slow and obvious counterparts of the project's code. Nothing here imports `dbgen` or `solver`."""

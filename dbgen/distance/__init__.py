"""Distances to conversion, worked out on demand by settling one patch again and counting the plies."""

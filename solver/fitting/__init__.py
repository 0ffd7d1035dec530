"""Fits the evaluation to games that it plays and searches that it guides: `python -m solver.fitting --help`."""

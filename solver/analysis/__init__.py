"""Holds games and problems against the tables and the prover."""

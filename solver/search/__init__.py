"""The prover: df-pn over the tables, guided by a fitted evaluation. See docs/proofs.md.

It asks one kind of question, "does the *defender* hold?", that is, avoid losing. If not, the *attacker* wins.
"""

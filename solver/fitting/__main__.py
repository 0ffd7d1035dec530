"""Fits weights. They see no positions but those of their own games and random endings."""

import argparse
from pathlib import Path

import numpy as np

from dbgen.machine import free_memory
from solver.fitting.costs import fit_costs
from solver.fitting.partial_costs import fit_partial_costs
from solver.fitting.score import fit_score
from solver.probe.database import blocks_of, open_database

FITS = {"costs": fit_costs, "partial-costs": fit_partial_costs, "score": fit_score}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m solver.fitting", description=__doc__)
    parser.add_argument(
        "weights", choices=FITS, help="for the proof searches, without and with partial tables, or for alpha-beta"
    )
    parser.add_argument("output", type=Path, help="a .npy file, rewritten after each round")
    parser.add_argument(
        "--db", help="the tables: of 8 pieces for the costs, partial ones for theirs, and 6 for the score"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="of the work in each round")
    arguments = parser.parse_args()
    with open_database(arguments.db, cache=free_memory() // 3) as database:
        rounds = FITS[arguments.weights](blocks_of(database), arguments.seed, arguments.scale)
        for number, fitted in enumerate(rounds, 1):
            print(f"round {number}: {fitted.samples:,} samples, errors {fitted.errors.round(3)}", flush=True)
            np.save(arguments.output, fitted.weights)


if __name__ == "__main__":
    main()

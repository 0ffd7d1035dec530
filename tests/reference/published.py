"""The figures under data/."""

import csv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def rows(name):
    with open(ROOT / "data" / f"{name}.csv", encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))

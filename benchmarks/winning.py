"""Where the work of a win lies: `python -m benchmarks.winning CAMPAIGN TABLES [BALLOT --time 3h]`.

Given an opening that loses a man, it asks whether the side that is behind holds. Then, or with no ballot, it sorts the
campaign's book by material. An entry with so many pieces would be needless if the full tables had them.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import solver
from benchmarks.measure import show
from dbgen.support.units import parse_seconds
from solver.book.entries import columns_of, ranks_of
from solver.book.log import Log
from solver.campaign.store import BOOK
from solver.questions import SIDES

_MATERIALS_SHOWN = 6


def search(campaign: solver.Campaign, ballot: solver.Ballot, seconds: float, memory: str) -> None:
    root, known = campaign.add(ballot.start, ballot.moves, name=ballot.title), ballot.position
    mover_holds = solver.explain_published(position=known).result in ("at-least-draw", "win")
    side, before = SIDES[known.black_to_move == mover_holds], campaign.report(root).as_json()["nodes"]
    facts = campaign.run(seconds, [root], holds=side, memory=memory, progress=True).as_json()
    show(f"Does {side} hold?", facts["questions"][side]["proved"] or "open")
    show(
        "Nodes; expansions thought to be left",
        f"{facts['nodes'] - before:,}; {facts['estimated_remaining'].get(side) or 0:,.0f}",
    )


def sort_the_book(directory: Path) -> None:
    log, counts, wins = Log(directory / BOOK), Counter[tuple[int, int]](), 0
    for frame in log.scan():
        if (entries := log.read(frame)) is not None:
            attackers, defenders = np.bitwise_count(columns_of(entries)[:, :2]).T
            materials, found = np.unique(attackers * 16 + defenders, return_counts=True)
            counts.update(
                {divmod(each, 16): count for each, count in zip(materials.tolist(), found.tolist(), strict=True)}
            )
            wins += int(np.count_nonzero(ranks_of(entries)))
    show("Entries; the wins among them", f"{counts.total():,}; {wins / counts.total():.1%}")
    for pieces in range(9, 15):
        share = sum(count for material, count in counts.items() if sum(material) <= pieces) / counts.total()
        show(f"With at most {pieces} pieces", f"{share:.1%}")
    for (attacker, defender), count in counts.most_common(_MATERIALS_SHOWN):
        show(f"{attacker} against {defender}", f"{count / counts.total():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign", type=Path)
    parser.add_argument("tables")
    parser.add_argument("ballot", nargs="?")
    parser.add_argument("--time", type=parse_seconds, default="3h")
    parser.add_argument("--memory", default="8G", help="for the search; the tables' cache takes 2G more")
    arguments = parser.parse_args()
    if arguments.ballot:
        with (
            solver.open_database(arguments.tables, cache="2G") as db,
            solver.open_campaign(arguments.campaign, db) as each,
        ):
            search(each, solver.find_ballot(arguments.ballot), arguments.time, arguments.memory)
    sort_the_book(arguments.campaign)


if __name__ == "__main__":
    main()

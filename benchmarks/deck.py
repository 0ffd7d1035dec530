"""What the deck costs: `python -m benchmarks.deck [CAMPAIGN TABLES BALLOT SIDE]`.

Given a question, it searches for that side's hold, and adds a row to `solver/ballots/costs.csv`. Given none, it writes
the table and the chart of `docs/deck.md` from those rows and the published proofs.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import solver
from dbgen.support.units import parse_seconds
from solver.ballots.decks import proof_entries

_ROOT = Path(__file__).parents[1]
_COSTS, PAGE, _CHART = _ROOT / "solver/ballots/costs.csv", _ROOT / "docs/deck.md", _ROOT / "docs/deck-costs.svg"
_HEADING = "| Ballot | Moves | Status | Proved | Line | Entries |\n|---|---|---|---|---|---|\n"
_PLIES_SHOWN = 4
_COLOURS = {"black": "#222222", "white": "#d9822b"}


def search(campaign: solver.Campaign, ballot: solver.Ballot, side: str, seconds: float, memory: str) -> None:
    """The estimate is the campaign's last, if it has one."""
    root = campaign.add(ballot.start, ballot.moves, name=ballot.title)
    before = campaign.report(root).as_json()
    after = campaign.run(seconds, [root], holds=side, memory=memory, progress=True).as_json()
    estimate = before["estimated_remaining"].get(side)
    added = (after[key] - before[key] for key in ("book", "nodes"))
    row = ballot, side, after["questions"][side]["proved"] or "open", estimate and round(estimate), before["book"]
    with _COSTS.open("a", encoding="ascii", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerow([*row, *added])


def table() -> str:
    lines = [_HEADING]
    for ballot in solver.list_ballots("three-move"):
        answer, entries = solver.explain_published(position=ballot.position), proof_entries().get(str(ballot))
        proved = {"at-least-draw": "White holds", "at-most-draw": "Black holds", "draw": "**Draw**", "unknown": ""}
        moves, line = (" ".join(map(str, each)) for each in (ballot.moves, answer.line[:_PLIES_SHOWN]))
        cells = ballot.title.removeprefix("three-move:"), moves, ballot.status, proved.get(answer.result, answer.result)
        lines.append(f"| {' | '.join(cells)} | {line} | {f'{entries:,}' if entries else ''} |\n")
    return "".join(lines)


def _draw_chart() -> None:
    import matplotlib.pyplot as plt

    rows, nodes = list(csv.DictReader(_COSTS.read_text(encoding="ascii").splitlines())), Counter[tuple[str, str]]()
    for row in rows:
        nodes[row["ballot"], row["side"]] += int(row["nodes"])
    last = {(row["ballot"], row["side"]): row for row in rows}
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "deck"})
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for side, colour in _COLOURS.items():
        for is_open, marker, label in ((False, "o", "found"), (True, "^", "given up")):
            chosen = [key for key, row in last.items() if key[1] == side and (row["answer"] == "open") == is_open]
            books, costs = [int(last[key]["book"]) / 1e6 for key in chosen], [nodes[key] for key in chosen]
            axes.scatter(books, costs, c=colour, marker=marker, label=f"{side.title()}: {label}" if chosen else None)
    axes.set(xlabel="Entries in the book, in millions", ylabel="Nodes for one side's hold", yscale="log")
    axes.legend()
    figure.savefig(_CHART, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("campaign", "tables", "ballot", "side"):
        parser.add_argument(name, nargs="?")
    parser.add_argument("--time", type=parse_seconds, default="1h")
    parser.add_argument("--memory", default="8G", help="for the search; the tables' cache takes 2G more")
    arguments = parser.parse_args()
    if not arguments.campaign:
        PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(_HEADING)[0] + table(), encoding="utf-8")
        return _draw_chart()
    if not arguments.side:
        parser.error("give the campaign, the tables, the ballot and the side")
    with solver.open_database(arguments.tables, cache="2G") as db, solver.open_campaign(arguments.campaign, db) as each:
        search(each, solver.find_ballot(arguments.ballot), arguments.side, arguments.time, arguments.memory)


if __name__ == "__main__":
    main()

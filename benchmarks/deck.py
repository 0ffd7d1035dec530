"""What the deck costs: `python -m benchmarks.deck [CAMPAIGN TABLES QUESTIONS]`.

Each line of the file of questions has a ballot, a side and a time, such as `three-move:33 black 10m`. It searches for
each of those holds in turn, and adds a row to `solver/ballots/costs.csv`, even for one that Ctrl-C cuts short. The book
first takes the published outlines as proved.

Given no arguments, it writes the tables and the chart of `docs/deck.md` from those rows and the published proofs.
"""

import argparse
import csv
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import solver
from dbgen.support.units import parse_seconds
from solver.ballots.decks import proof_entries
from solver.cli.signals import stopping_on_interrupt
from solver.publishing import take_published

_ROOT = Path(__file__).parents[1]
_COSTS, PAGE, _CHART = _ROOT / "solver/ballots/costs.csv", _ROOT / "docs/deck.md", _ROOT / "docs/deck-costs.svg"
_SUMMARY = "| Deck | Playable | Proved draws | Only one side's hold |\n|---|---|---|---|\n"
_HEADING = "| Ballot | Moves | Status | Proved | Line | Entries |\n|---|---|---|---|---|---|\n"
_PLIES_SHOWN = 4
_COLOURS = {"black": "#222222", "white": "#d9822b"}


def search(
    campaign: solver.Campaign, ballot: solver.Ballot, side: str, seconds: float, memory: str, stop: threading.Event
) -> None:
    """The estimate is the campaign's last, if it has one."""
    root = campaign.add(ballot.start, ballot.moves, name=ballot.title)
    # With no tables, it does not read the book a second time.
    before = solver.open_campaign(campaign.path).report(root).as_json()
    if before["questions"][side]["proved"]:
        return
    after = campaign.run(seconds, [root], holds=side, memory=memory, stop=stop, progress=True).as_json()
    estimate = before["estimated_remaining"].get(side)
    added = (after[key] - before[key] for key in ("book", "nodes"))
    row = ballot, side, after["questions"][side]["proved"] or "open", estimate and round(estimate), before["book"]
    with _COSTS.open("a", encoding="ascii", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerow([*row, *added])


def _questions(path: Path) -> Iterator[list[str]]:
    """The file is read afresh for each, so that a long run can be steered."""
    asked = set[str]()
    while line := next((each for each in path.read_text("ascii").splitlines() if each not in asked), None):
        asked.add(line)
        yield line.split()


def page() -> str:
    """As it stands, with both its tables made afresh."""
    before, _, after = PAGE.read_text(encoding="utf-8").partition(_SUMMARY)
    return before + _summary() + after[after.index("\n\n") + 1 : after.index(_HEADING)] + _table()


def _summary() -> str:
    lines = [_SUMMARY]
    for deck in ("three-move", "two-move"):
        proved = [str(each.proved) for each in solver.list_ballots(deck) if each.status == "playable"]
        counts = len(proved), proved.count("draw"), proved.count("at-least-draw") + proved.count("at-most-draw")
        lines.append(f"| {deck.capitalize()} | {' | '.join(map(str, counts))} |\n")
    return "".join(lines)


def _table() -> str:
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
    for name in ("campaign", "tables", "questions"):
        parser.add_argument(name, nargs="?", type=Path)
    parser.add_argument("--memory", default="8G", help="for the search")
    parser.add_argument("--cache", default="3G", help="for the tables' blocks")
    arguments = parser.parse_args()
    if not arguments.campaign:
        PAGE.write_text(page(), encoding="utf-8")
        return _draw_chart()
    if not arguments.questions:
        parser.error("give the campaign, the tables and the file of questions")
    with (
        solver.open_database(arguments.tables, cache=arguments.cache) as database,
        solver.open_campaign(arguments.campaign, database) as campaign,
        stopping_on_interrupt() as stop,
    ):
        take_published(campaign.path)
        for ballot, side, time in _questions(arguments.questions):
            search(campaign, solver.find_ballot(ballot), side, parse_seconds(time), arguments.memory, stop)
            if stop.is_set():
                break


if __name__ == "__main__":
    main()

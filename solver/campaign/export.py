"""Joins the tree's own moves and the certificates of its leaves into one certificate."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dbgen.errors import InputError
from dbgen.progress import note, progress_bar
from solver.campaign.job import Worker, moves_first
from solver.campaign.rows import Entry, Store
from solver.campaign.shelf import certificate_path
from solver.campaign.store import connect
from solver.campaign.tree import HOLDS, WINS, Node
from solver.certificate.checker import check
from solver.certificate.file import GOALS, Certificate
from solver.certificate.leaves import joined_tables
from solver.certificate.union import Union
from solver.errors import CampaignError, CertificateError
from solver.position import Position
from solver.probe.database import Database, blocks_of
from solver.result import Result

# To prove again what has no file: so many times what it took before, and at least so many seconds.
_MARGIN, _LEAST_SECONDS = 8, 60.0


class _Plan(NamedTuple):
    """One side's strategy."""

    leaves: list[tuple[Node, Entry]]
    choices: dict[str, int]  # by FEN, the successor that the side chooses


def export(
    directory: Path,
    database: Database,
    position: Position,
    seconds: float | None,
    memory: int | None,
    progress: bool,
) -> Certificate:
    @cache
    def worker() -> Worker:
        return Worker(database, directory, 1, memory, None)

    # What is proved stays proved, so these reads need not see one moment, and do not hold up a running campaign.
    with connect(directory) as store:
        root = store.find(position.fen)
        if root is None:
            raise InputError(f"{position} is not in the campaign's tree")
        if root.result is Result.UNKNOWN:
            raise InputError(f"nothing is proved about {position} yet")
        goals = GOALS[root.result]
        sides = [root.mover if goal.prover_first else 1 - root.mover for goal in goals]
        plans = [_plan(store, root, side) for side in sides]
    tables: dict[str, str] = {}
    total = sum(entry.positions for plan in plans for _, entry in plan.leaves)
    with progress_bar(progress, "Joining", total, "positions", delay=1) as bar:
        unions = [Union(blocks_of(database)) for _ in plans]
        for union, side, plan in zip(unions, sides, plans, strict=True):
            for leaf in _certificates(directory, plan, side, seconds, worker, progress):
                union.add(leaf)
                tables = joined_tables(tables, leaf.tables)
                bar.update(leaf.positions)
            union.add_choices({Position.from_fen(fen): choice for fen, choice in plan.choices.items()})
        worker.cache_clear()
        # Both strategies of a draw end in the same tables.
        strategies = [unions.pop(0).strategy(position, goal, tables) for goal in goals]
    return check(
        Certificate(position, root.result, database.rules, tables, tuple(strategies)), database, progress=progress
    )


def _plan(store: Store, root: Node, side: int) -> _Plan:
    pending, met, wanted = [root], {root.id}, root.sides[side].proved
    plan = _Plan([], {})
    while pending:
        node = pending.pop()
        entries = [entry for entry in store.certificates(node) if _proves(node, entry, side) >= wanted]
        if entries:
            plan.leaves.append((node, min(entries, key=lambda each: (not each.bytes, each.positions))))
            continue
        successors = store.successors(node)
        # A win must lead to wins that were proved before it, or play could go round.
        fit = [each for each in successors if each.sides[side].proved >= wanted]
        fit = [each for each in fit if wanted == HOLDS or each.rank < node.rank]
        if not fit or (node.mover != side and len(fit) < len(successors)):
            raise CampaignError(f"the campaign is damaged: nothing supports what it claims of {node.fen}")
        if node.mover == side:
            fit = [min(fit, key=lambda each: (each.id not in met, each.sides[side].spent + each.sides[side].below))]
            plan.choices[node.fen] = successors.index(fit[0])
        pending += [each for each in fit if each.id not in met]
        met.update(each.id for each in fit)
    return plan


def _proves(node: Node, entry: Entry, side: int) -> int:
    (goal,) = GOALS[Result(entry.claim)]
    return (HOLDS if goal.holding else WINS) * (goal.prover_first == (node.mover == side))


def _certificates(
    directory: Path, plan: _Plan, side: int, seconds: float | None, worker: Callable[[], Worker], progress: bool
) -> Iterator[Certificate]:
    """The largest first: where they meet, the others then lead into it."""
    for node, entry in sorted(plan.leaves, key=lambda leaf: -leaf[1].positions):
        claim, position = Result(entry.claim), node.position
        try:
            certificate = Certificate.load(certificate_path(directory, node.fen, claim))
        except (InputError, CertificateError) as error:
            if entry.bytes:
                note(progress, f"{error}; proving {position} again")
            asked = side if _proves(node, entry, side) == HOLDS else 1 - side
            allowed = seconds or max(_MARGIN * entry.seconds, _LEAST_SECONDS)
            again = worker().prover.attempt(position, allowed, [moves_first(position, asked)]).certificate
            if again is None:
                lost = f"the certificate of {position} was dropped or lost"
                raise CampaignError(
                    f"{lost}, and {allowed:g} s did not prove it again: allow more time or memory"
                ) from None
            certificate = again
        if (certificate.position, certificate.claim) != (position, claim):
            raise CampaignError(f"the campaign is damaged: its certificate of {position} proves something else")
        yield certificate

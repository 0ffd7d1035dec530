"""The search alone, before any certificate could cover for it; and what passes from one graph to the next."""

from contextlib import closing

import numpy as np
import pytest

from dbgen.kernel.jit import kernel
from solver import Position, Value
from solver.evaluation.costs import NEVER, predicted_costs
from solver.memory import SearchShares
from solver.position import in_movers_frame
from solver.search.backup import back_up
from solver.search.best_first import add_root
from solver.search.graph import DEFENDING, FAVOURED, LINK, Graph, node_for, reserve_edges
from solver.search.measurement import samples_of
from solver.search.numbers import HELD, WON, costs_of, open_numbers
from solver.search.prover import Prover, Question
from solver.search.remembering import most_searched
from solver.search.threads import Budget
from tests.endings import played_cases, random_cases

LARGE = Position.from_fen("B:W8,15,30,32:B2,7,19,22")
OPENING = Position.from_fen("B:W19,20,23,25,26,30,31:B1,2,9,10,11,12,14")


def _search(db, position, defending, pieces, nodes=100_000, threads=1, graph=32 << 20, recalled=None):
    """Whether the defender holds, or None; and the prover."""
    with closing(Prover.on(db, pieces, SearchShares(graph, 32 << 20, None, 0), threads)) as prover:
        prover.threads.budget = Budget(nodes=nodes)
        if recalled is not None:
            prover.recall(recalled)
        return prover.answer(Question(in_movers_frame(position), defending)), prover


@pytest.mark.parametrize("threads", [1, 3])
def test_it_is_right_at_once(db, threads):
    answers = []
    for _, position in (*random_cases(db, 12, 5, 1), *played_cases(db, 18, 6, 1)):
        for defending, losing in ((True, Value.LOSS), (False, Value.WIN)):
            holds, _ = _search(db, position, defending, position.pieces - 1, threads=threads)
            answers += [] if holds is None else [holds]
            assert holds is None or holds == (db.probe(position) is not losing), position
    assert answers.count(True) >= 25 and answers.count(False) >= 10


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("fen", "holds"), [("B:WK32:BK1", True), ("B:WK14,K15:BK1", False)])
def test_endless_play_holds_but_a_long_chase_does_not(db, threads, fen, holds):
    assert (db.probe(fen) is not Value.LOSS) is holds
    assert _search(db, Position.from_fen(fen), True, 0, threads=threads)[0] is holds


def test_what_it_measures_agrees_with_the_tables(db):
    """A cost is NEVER only for what is false."""
    provers = (_search(db, position, True, 4, nodes=20_000)[1] for _, position in played_cases(db, 9, 6, 1))
    samples = np.concatenate([samples_of(each.graph, each.coverage, np.random.default_rng(0)) for each in provers])
    scores = db.probe_many(samples["own"], samples["other"], samples["kings"], np.ones(len(samples), bool))
    is_held = np.where(samples["defending"], scores, -scores) >= 0
    for costs, is_false in ((samples["target"], ~is_held), (samples["win_cost"], is_held)):
        assert (costs == NEVER).any() and is_false[costs == NEVER].all() and (costs >= 0).all()
    assert np.median(samples["target"][is_held]) < np.median(samples["win_cost"][is_held])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_full_graph_starts_again_and_the_book_carries_the_proof(db, threads):
    holds, prover = _search(db, LARGE, False, 4, nodes=10**8, threads=threads, graph=0)
    assert holds is True and prover.threads.work > prover.graph.capacity


@kernel
def _defence(oracle, graph, costs, effort, role):
    """Which of two replies it takes, if only the second has been searched."""
    root, edges = add_root(graph, (1, 2, 0), True), reserve_edges(graph, 2)
    (graph.nodes + root).edges, graph.edges[edges] = edges, 2
    for number in range(2):
        child = node_for(graph, (4, 8 << number, 0), False, open_numbers(costs[number], 60.0))
        graph.edges[edges + 1 + number] = LINK + child
    (graph.nodes + child).effort, (graph.nodes + child).role = effort, role
    return back_up(oracle, graph, root, False)


@pytest.mark.parametrize(
    ("cost", "effort", "role", "chosen"),
    [(21.0, 100, 0, 0), (21.0, 10**6, 0, 1), (30.0, 10**6, 0, 0), (21.0, 0, FAVOURED, 1), (30.0, 0, FAVOURED, 0)],
)
def test_the_defender_keeps_to_a_worked_or_seeded_move_unless_it_is_far_dearer(db, cost, effort, role, chosen):
    _, prover = _search(db, LARGE, True, 4, nodes=1)
    oracle = prover.threads.searcher(prover.book.open).oracle
    assert _defence(oracle, Graph.new(0), (20.0, cost), effort, role) == chosen


def test_every_defence_has_its_share_of_a_long_search(db):
    holds, prover = _search(db, OPENING, True, 4, nodes=400_000)
    nodes, edges = prover.graph.used_nodes, prover.graph.edges.array
    busy = nodes[(nodes["role"] == DEFENDING) & (nodes["numbers"] > HELD) & (nodes["effort"] > 8000)]
    moves = np.concatenate([edges[start + 1 :][: edges[start]] for start in busy["edges"]])
    children = nodes[np.where(moves >= LINK, moves - LINK, 0)]
    numbers = np.where(moves >= LINK, children["numbers"], moves)
    dearer = costs_of(numbers)[0] - np.repeat(costs_of(busy["numbers"])[0], edges[busy["edges"]])
    efforts = children["effort"][(numbers > HELD) & (dearer < 10)]
    assert holds is None and len(efforts) > 2 * len(busy) and 0 < efforts.min() < busy["effort"].min() / 100


@kernel
def _predicted(network, position, defending):
    return predicted_costs(network, position, defending, (4, False))


@pytest.mark.parametrize("defending", [True, False])
def test_an_unsearched_position_is_estimated_as_the_network_prices_it_with_no_optimism(db, defending):
    _, prover = _search(db, LARGE, True, 4, nodes=1)
    position, network = in_movers_frame(OPENING), prover.threads.searcher(prover.book.open).oracle.network
    (estimate,) = prover.estimates([Question(position, defending)])
    assert np.log2(estimate[:2]) == pytest.approx(_predicted(network, position, defending), abs=0.02)


def test_a_fresh_graph_knows_what_the_last_one_spent(db):
    question = Question(in_movers_frame(OPENING), True)
    _, first = _search(db, OPENING, True, 4, nodes=20_000)
    (before,), top = first.estimates([question]), most_searched(first.graph, 50)
    first.restart()
    assert first.estimates([question]) == [before] and before.effort > 500
    _, second = _search(db, OPENING, True, 4, nodes=50, recalled=top)
    assert second.estimates([question])[0].effort > before.effort


def test_recalled_nodes_prove_nothing_whatever_they_say(db):
    lost, generator = Position.from_fen("B:WK14,K15:BK1"), np.random.default_rng(2)
    nodes = _search(db, lost, True, 0)[1].graph.used_nodes.copy()
    nodes["numbers"] = generator.choice([0, WON, HELD, HELD, HELD + 1, LINK - 1, LINK + 1], len(nodes))
    for field in ("edges", "effort", "owner", "seems_closed"):
        nodes[field] = generator.integers(1 << 12, size=len(nodes))
    nodes["kings"][::9] = generator.integers(1 << 32, size=len(nodes[::9]))
    assert _search(db, lost, True, 0, nodes=10**7, recalled=nodes)[0] is False


def test_spreading_loses_no_node():
    graph, nodes = Graph.new(1 << 22), []
    roots = [tuple(masks) for masks in np.random.default_rng(0).integers(1 << 32, size=(12_000, 3)).tolist()]
    for root in roots:
        graph.spread()
        nodes.append(add_root(graph, root, True))
    assert [add_root(graph, root, True) for root in roots] == nodes == list(range(1, 12_001))
    assert add_root(graph, roots[0], False) == 12_001

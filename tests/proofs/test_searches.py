"""Each of the three searches alone, before any walk could cover for it."""

from contextlib import closing

import numpy as np
import pytest

import solver
from benchmarks.endings import played_cases, random_cases
from solver import Position, Value
from solver.position import in_movers_frame
from solver.probe.database import blocks_of
from solver.search import turns as turns_module
from solver.search.coverage import Coverage
from solver.search.crew import Crew
from solver.search.graph import NODES, Graph, spread
from solver.search.strategy import plant
from solver.search.turns import Turns

SEARCHES = {
    "depth first": lambda turns, root, defending: turns._depth_first(root, defending, 10_000),
    "best first": lambda turns, root, defending: turns._best_first(root, defending, 10_000),
    "closure": lambda turns, root, defending: turns._close(root, defending, 1 << 16),
}


def _answer(db, search, position, defending, pieces, memory=64 << 20, threads=1):
    with closing(Crew(blocks_of(db), Coverage.full(pieces), threads, lambda: None)) as crew:
        return search(Turns(crew, memory), in_movers_frame(position), defending)


@pytest.mark.parametrize("name", ["best first", "closure"])
def test_those_that_handle_cycles_exactly_are_right_at_once(db, name):
    answers = []
    for _, position in (*random_cases(db, 12, 5, 1), *played_cases(db, 18, 6, 1)):
        for defending, losing in ((True, Value.LOSS), (False, Value.WIN)):
            answers.append(_answer(db, SEARCHES[name], position, defending, position.pieces - 1))
            assert answers[-1] in (-1, db.probe(position) is not losing), position
    assert answers.count(1) >= 10 and answers.count(0) >= 3


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", SEARCHES)
def test_endless_play_holds(db, name, threads):
    assert _answer(db, SEARCHES[name], Position.from_fen("B:WK32:BK1"), True, 0, threads=threads) == 1


def test_a_full_graph_starts_afresh_and_goes_on(db, monkeypatch):
    cleared, clear = [], Graph.clear
    monkeypatch.setattr(Graph, "clear", lambda graph: (cleared.append(graph.state[NODES]), clear(graph)))

    def search(turns, root, defending):
        turns._graph = Graph.new(0)
        return turns._best_first(root, defending, 1_000_000)

    assert _answer(db, search, Position.from_fen("B:W19,20,21,30:B10,11,14,22"), False, 6) == 1
    assert sum(nodes > 10_000 for nodes in cleared) >= 1


@pytest.mark.parametrize("threads", [1, 2])
def test_a_full_graph_hands_over_subgoals_and_their_answers_are_true(db, monkeypatch, threads):
    handed, subgoals_of = [], turns_module.subgoals_of

    def noting(*arguments):
        subgoals = subgoals_of(*arguments)
        handed.extend(subgoals)
        return subgoals

    monkeypatch.setattr(turns_module, "subgoals_of", noting)
    position = Position.from_fen("B:W19,20,21,30:B10,11,14,22")
    proof = solver.prove(position, db, holds="white", nodes=10**8, memory="5M", threads=threads)
    assert proof.result == "at-most-draw" and len(set(handed)) > 5


def test_the_parts_of_a_graph_do_not_disturb_each_other():
    whole = Graph.new(1 << 22)
    whole.links.array[:] = 7
    parts = whole.parts(3)
    roots = np.random.default_rng(0).integers(1 << 32, size=(3, 9000, 3))
    for part, own in zip(parts, roots, strict=True):
        assert [plant(part, tuple(root), True) for root in own.tolist()] == list(range(1, 9001))
    for part, own in zip(parts, roots, strict=True):
        assert np.array_equal(part.look_at(np.arange(1, 9001)).positions, own) and part.links[0] == 0


@pytest.mark.parametrize("places", [(1 << 14) + 1, 20_000, 1 << 16])
def test_spreading_loses_no_node(places):
    graph = Graph.new(1 << 23)
    roots = [tuple(masks) for masks in np.random.default_rng(places).integers(1 << 32, size=(10_000, 3)).tolist()]
    nodes = [plant(graph, root, True) for root in roots]
    spread(graph, places)
    assert [plant(graph, root, True) for root in roots] == nodes == list(range(1, 10_001))

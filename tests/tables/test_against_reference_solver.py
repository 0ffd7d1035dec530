"""Whole slices against a solver that shares no code with the builder."""

from itertools import product

import numpy as np
import pytest

import dbgen
import solver
from tests.reference.solving import Solver, positions

SIDES = [(men, count - men) for count in (1, 2) for men in range(count + 1)]
UP_TO_THREE = [(black, white) for black, white in product(SIDES, SIDES) if sum(black + white) <= 3]
# Black's and White's (men, kings). The slices that these lead to are compared too.
FOUR = [((1, 1), (1, 1)), ((2, 0), (0, 2)), ((1, 0), (1, 2))]


@pytest.mark.parametrize(("fixture", "crowned_continues"), [("tables", False), ("continue_tables", True)])
def test_every_position_has_the_references_value(request, fixture, crowned_continues):
    reference, compared = Solver(crowned_continues), {2: 0, 3: 0, 4: 0}
    for black, white in UP_TO_THREE + FOUR:
        reference.solve(black, white)
    with solver.open_database(request.getfixturevalue(fixture)) as database:
        for (black, white), values in reference.solved.items():
            if any(black) and any(white):
                wrong = np.flatnonzero(database.probe_many(*positions(black, white)) != values)
                assert not len(wrong), solver.Position(*(array[wrong[0]] for array in positions(black, white)))
                compared[sum(black + white)] += len(values)
    assert (compared[2], compared[3]) == (2 * 3488, 2 * 196032) and compared[4] > 5_000_000


def test_the_rule_sets_differ_from_three_pieces_on(tables, continue_tables):
    pairs = zip(dbgen.stats(tables), dbgen.stats(continue_tables), strict=False)
    differing = {english.name for english, continued in pairs if english.win != continued.win}
    assert "1m0k-2m0k" in differing and "1m0k-1m0k" not in differing

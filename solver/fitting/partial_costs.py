"""Fits the costs again for a search that has partial tables, from those for full tables alone.

Each base of partial tables in the directory has an equal share of the searches.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import numpy as np

from dbgen.errors import InputError
from dbgen.machine import thread_count
from dbgen.store.reader import BlockCache
from solver.fitting.games import QUICK
from solver.fitting.rounds import Round
from solver.fitting.samples import Samples
from solver.fitting.training import Fitted, Trainer
from solver.search.weights import cost_weights

_ROUNDS, _ROUNDS_KEPT = 8, 3
# At scale 1, in each round.
_GAMES, _SEARCHES, _STEPS = 600, 3000, 10_000


def fit_partial_costs(blocks: BlockCache, seed: int, scale: float) -> Iterator[Fitted]:
    trainer = Trainer(np.random.default_rng(seed), cost_weights())
    bases = sorted({key.base for key in blocks.numbers if key.base})
    if not bases:
        raise InputError(f"there are no partial tables in {blocks.directory.path}")
    shares = dict.fromkeys(bases, 1 / len(bases))
    kept: list[Samples] = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for number in range(_ROUNDS):
            round_ = Round(blocks, trainer.weights, (seed, number))
            games = list(pool.map(partial(round_.game, QUICK, shares), range(ceil(_GAMES * scale))))
            samples = [game.samples(by_material=False, guess_costs=False) for game in games]
            samples += pool.map(partial(round_.search_with_partial_tables, games), range(ceil(_SEARCHES * scale)))
            kept = [Samples.join(samples), *kept][:_ROUNDS_KEPT]
            yield trainer.train(Samples.join(kept), ceil(_STEPS * scale))

"""Fits the costs of holding again for a search that has partial tables, from those for full tables alone.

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
from solver.fitting.training import Fitted, Trainer, outputs_of, scaled
from solver.search.network import MOVER_HOLDS, MOVER_LOSES, OTHER_HOLDS, OTHER_LOSES, OUTPUTS, SCORE
from solver.search.weights import cost_weights

_ROUNDS, _ROUNDS_KEPT = 5, 2
# At scale 1: games in all, then chains of searches and steps of training in each round.
_GAMES, _CHAINS, _STEPS = 1000, 600, 6000
# Larger tables would take longer to read than the games to play.
_GAME_TABLES = 6
# The other outputs are kept as they were, by so many samples of what they were.
_UNCHANGED, _UNCHANGED_SHARE = [SCORE, MOVER_LOSES, OTHER_LOSES], 4
# With true costs the search settles on a move too soon. With their logarithms lowered so, it compares more moves, and
# finds strategies half as large in fewer nodes.
_OPTIMISM = np.array([0.7 if each in (MOVER_HOLDS, OTHER_HOLDS) else 1 for each in range(OUTPUTS)], np.float32)


def fit_partial_costs(blocks: BlockCache, seed: int, scale: float) -> Iterator[Fitted]:
    bases = sorted({key.base for key in blocks.numbers if key.base})
    if not bases:
        raise InputError(f"there are no partial tables in {blocks.directory.path}")
    trainer = Trainer(np.random.default_rng(seed), cost_weights())
    kept: list[Samples] = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        play = partial(Round(blocks, cost_weights(), (seed, 0)).game, QUICK, {min(*bases, _GAME_TABLES): 1.0})
        games = list(pool.map(play, range(ceil(_GAMES * scale))))
        for number in range(_ROUNDS):
            chain = partial(Round(blocks, trainer.weights, (seed, number)).chain, games, bases)
            samples = Samples.join(list(pool.map(chain, range(ceil(_CHAINS * scale)))))
            before = outputs_of(cost_weights(), samples.features[::_UNCHANGED_SHARE])
            samples.targets[::_UNCHANGED_SHARE, _UNCHANGED] = before[:, _UNCHANGED]
            kept = [samples, *kept][:_ROUNDS_KEPT]
            fitted = trainer.train(Samples.join(kept), ceil(_STEPS * scale))
            yield fitted._replace(weights=scaled(fitted.weights, _OPTIMISM))

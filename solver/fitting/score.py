"""Fits the score alone, to games that it plays with ever more care."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import numpy as np

from dbgen.machine import thread_count
from dbgen.store.reader import BlockCache
from solver.fitting.games import Style
from solver.fitting.rounds import Round
from solver.fitting.samples import Samples
from solver.fitting.training import Fitted, Trainer
from solver.search.alphabeta import NOMINAL_TABLE_PIECES

# For each round at scale 1: the effort for a move, games, and steps of training.
_ROUNDS = [(0, 2000, 3000)] * 3 + [(100, 7000, 12_000)] * 6 + [(400, 7000, 20_000)] * 2 + [(400, 7000, 80_000)]
_ROUNDS_KEPT = 5
_RANDOM_PLIES, _HINDSIGHT = 5, 0.9
# Larger tables would take longer to read than the games to play.
_TABLES = {3: 0.03, 4: 0.07, 6: 0.9}


def fit_score(blocks: BlockCache, seed: int, scale: float) -> Iterator[Fitted]:
    trainer = Trainer(np.random.default_rng(seed))
    kept: list[Samples] = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for number, (effort, count, steps) in enumerate(_ROUNDS):
            round_ = Round(blocks, trainer.weights, (seed, number))
            play = partial(round_.game, Style(effort, _RANDOM_PLIES, _HINDSIGHT), _TABLES)
            played = pool.map(play, range(ceil(count * scale)))
            games = (game._replace(table_pieces=NOMINAL_TABLE_PIECES) for game in played)
            samples = Samples.join([game.samples(by_material=number == 0, guess_costs=False) for game in games])
            kept = [samples, *kept][: _ROUNDS_KEPT if effort else 1]
            yield trainer.train(Samples.join(kept), ceil(steps * scale))

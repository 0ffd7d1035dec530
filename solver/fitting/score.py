"""Fits the score alone, to games that it plays with ever more care."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import numpy as np

from dbgen.machine import thread_count
from dbgen.store.reader import BlockCache
from solver.fitting.rounds import Round
from solver.fitting.samples import Samples
from solver.fitting.training import Fitted, Trainer

# For each round at scale 1: the effort for a move, games, and steps of training.
_ROUNDS = [(0, 2000, 3000)] * 3 + [(100, 6000, 10_000)] * 4 + [(400, 10_000, 20_000)] * 5 + [(400, 10_000, 100_000)]
_ROUNDS_KEPT = 5


def fit_score(blocks: BlockCache, seed: int, scale: float) -> Iterator[Fitted]:
    trainer = Trainer(np.random.default_rng(seed))
    kept: list[Samples] = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for number, (effort, count, steps) in enumerate(_ROUNDS):
            round_ = Round(blocks, trainer.weights, (seed, number))
            games = pool.map(partial(round_.game, effort), range(ceil(count * scale)))
            samples = Samples.join([game.samples(by_material=number == 0, guess_costs=False) for game in games])
            kept = [samples, *kept][: _ROUNDS_KEPT if effort else 1]
            yield trainer.train(Samples.join(kept), ceil(steps * scale))

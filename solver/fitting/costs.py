"""Fits the costs to searches from positions of quick games. Those need a rough score, so it is fitted along."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import numpy as np

from dbgen.machine import thread_count
from dbgen.store.reader import BlockCache
from solver.fitting.games import QUICK
from solver.fitting.rounds import Round
from solver.fitting.samples import Samples
from solver.fitting.training import Fitted, Trainer

_ROUNDS, _SCORE_ONLY_ROUNDS, _ROUNDS_KEPT = 9, 3, 3
# At scale 1, in each round.
_GAMES, _SEARCHES, _STEPS = 1200, 3000, 12_000
_TABLES = {3: 0.03, 4: 0.05, 5: 0.04, 6: 0.33, 7: 0.05, 8: 0.5}


def fit_costs(blocks: BlockCache, seed: int, scale: float) -> Iterator[Fitted]:
    trainer = Trainer(np.random.default_rng(seed))
    from_games: list[Samples] = []
    from_searches: list[Samples] = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for number in range(_ROUNDS):
            round_, early = Round(blocks, trainer.weights, (seed, number)), number < _SCORE_ONLY_ROUNDS
            games = list(pool.map(partial(round_.game, QUICK, _TABLES), range(ceil(_GAMES * scale))))
            samples = Samples.join([game.samples(by_material=number == 0, guess_costs=early) for game in games])
            from_games = [samples] if number <= _SCORE_ONLY_ROUNDS else [samples, *from_games][:_ROUNDS_KEPT]
            if not early:
                samples = Samples.join(list(pool.map(partial(round_.search, games), range(ceil(_SEARCHES * scale)))))
                from_searches = [samples, *from_searches][:_ROUNDS_KEPT]
            yield trainer.train(Samples.join(from_games + from_searches), ceil(_STEPS * scale / (4 if early else 1)))

"""Fits the evaluation from nothing. It sees no positions but those of its own games and random endings."""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from dbgen.index.material import slices_up_to
from dbgen.index.sampling import random_positions
from dbgen.machine import free_memory, thread_count
from dbgen.store.reader import BlockCache
from solver.fitting.games import Game, play
from solver.fitting.samples import Samples
from solver.fitting.searches import search_samples
from solver.fitting.training import Trainer
from solver.probe.database import blocks_of, open_database
from solver.search.leaves import Oracle

Made = TypeVar("Made")

_SCORE_ONLY_ROUNDS = 3
_ROUNDS_KEPT = 3
# At scale 1, in each round.
_GAMES, _SEARCHES, _STEPS = 1200, 3000, 12_000
# The pieces that the tables are taken to cover, and how often.
_TABLE_PIECES = {3: 0.03, 4: 0.05, 5: 0.04, 6: 0.33, 7: 0.05, 8: 0.5}
_RANDOM_ENDINGS = 0.08


class _Round:
    """Each game and search has a seed of its own, so the outcome does not depend on the threads."""

    def __init__(self, blocks: BlockCache, weights: np.ndarray, seed: tuple[int, int]) -> None:
        self._blocks, self._weights, self._seed = blocks, weights, seed
        self._endings = [slice_ for slice_ in slices_up_to(8, 4) if abs(slice_.mover.pieces - slice_.other.pieces) < 2]

    def game(self, number: int) -> Game:
        generator = np.random.default_rng([*self._seed, 0, number])
        table_pieces = int(generator.choice(list(_TABLE_PIECES), p=list(_TABLE_PIECES.values())))
        return self._with_oracle(table_pieces, partial(play, generator=generator))

    def search(self, games: list[Game], number: int) -> Samples:
        generator = np.random.default_rng([*self._seed, 1, number])
        root, table_pieces = (
            self._ending(generator) if generator.random() < _RANDOM_ENDINGS else _root(games, generator)
        )
        return self._with_oracle(table_pieces, partial(search_samples, root=tuple(root.tolist()), generator=generator))

    def _ending(self, generator: np.random.Generator) -> tuple[np.ndarray, int]:
        slice_ = self._endings[generator.integers(len(self._endings))]
        return random_positions(slice_, 1, generator)[:, 0], slice_.pieces - 2

    def _with_oracle(self, table_pieces: int, make: Callable[[Oracle], Made]) -> Made:
        reader = self._blocks.reader()
        oracle = Oracle.new(reader.lookup, min(table_pieces, self._blocks.most_pieces), self._weights)
        made = make(oracle)
        if oracle.failed[0]:
            raise reader.failure()
        return made


def _root(games: list[Game], generator: np.random.Generator) -> tuple[np.ndarray, int]:
    """Mostly a level position, a few pieces beyond the tables."""
    while True:
        game = games[generator.integers(len(games))]
        ply = generator.integers(len(game.scores))
        beyond = game.pieces[ply] - game.table_pieces
        chance = (1 if beyond <= 6 else 0.03 if beyond > 8 else 0.3) * (1 if abs(game.scores[ply]) < 0.4 else 0.2)
        kings = int(game.positions[ply, 2]).bit_count()
        if generator.random() < chance / (1 + kings) ** 1.5:
            return game.positions[ply], game.table_pieces


def fit(blocks: BlockCache, seed: int, rounds: int, scale: float, report: Callable[[int, np.ndarray], None]) -> None:
    """`report` gets the weights after each round."""
    trainer = Trainer(np.random.default_rng(seed))
    from_games: list[Samples] = []
    from_searches: list[Samples] = []
    with ThreadPoolExecutor(thread_count(None)) as pool:
        for number in range(rounds):
            round_, early = _Round(blocks, trainer.weights, (seed, number)), number < _SCORE_ONLY_ROUNDS
            games = list(pool.map(round_.game, range(int(_GAMES * scale))))
            samples = Samples.join([game.samples(by_material=number == 0, guess_costs=early) for game in games])
            from_games = [samples] if number <= _SCORE_ONLY_ROUNDS else [samples, *from_games][:_ROUNDS_KEPT]
            if not early:
                samples = Samples.join(list(pool.map(partial(round_.search, games), range(int(_SEARCHES * scale)))))
                from_searches = [samples, *from_searches][:_ROUNDS_KEPT]
            everything = Samples.join(from_games + from_searches)
            errors = trainer.train(everything, max(int(_STEPS * scale / (4 if early else 1)), 1), 0.004)
            print(f"round {number + 1}: {len(everything.targets):,} samples, errors {errors.round(2)}", flush=True)
            report(number, trainer.weights)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m solver.fitting", description=__doc__)
    parser.add_argument("output", type=Path, help="a .npy file, rewritten after each round")
    parser.add_argument("--db", help="the tables; the shipped weights were fitted with 8 pieces")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--scale", type=float, default=1, help="of the work in each round")
    arguments = parser.parse_args()
    with open_database(arguments.db, cache=free_memory() // 3) as database:
        fit(
            blocks_of(database),
            arguments.seed,
            arguments.rounds,
            arguments.scale,
            lambda _, weights: np.save(arguments.output, weights),
        )


if __name__ == "__main__":
    main()

"""One round of a fit: games and searches with the weights so far."""

from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

import numpy as np

from dbgen.index.material import slices_up_to
from dbgen.index.sampling import random_positions
from dbgen.store.reader import BlockCache
from solver.fitting.games import Game, Style, play
from solver.fitting.samples import Samples
from solver.fitting.searches import search_samples
from solver.fitting.strategies import chain_samples
from solver.search.coverage import Coverage
from solver.search.leaves import Oracle

Made = TypeVar("Made")

_RANDOM_ENDINGS = 0.08


class Round:
    """Each game and search has a seed of its own, so the outcome does not depend on the threads."""

    def __init__(self, blocks: BlockCache, weights: np.ndarray, seed: tuple[int, int]) -> None:
        self._blocks, self._weights, self._seed = blocks, weights, seed
        self._partial = cache(partial(_with_partial_tables, blocks))
        self._endings = [slice_ for slice_ in slices_up_to(8, 4) if abs(slice_.mover.pieces - slice_.other.pieces) < 2]

    def game(self, style: Style, tables: dict[int, float], number: int) -> Game:
        """`tables` gives the pieces that the tables are taken to cover, and how often."""
        generator = np.random.default_rng([*self._seed, 0, number])
        table_pieces = int(generator.choice(list(tables), p=list(tables.values())))
        return self._with_oracle(self._full(table_pieces), partial(play, generator=generator, style=style))

    def search(self, games: list[Game], number: int) -> Samples:
        generator = np.random.default_rng([*self._seed, 1, number])
        root, table_pieces = (
            self._ending(generator) if generator.random() < _RANDOM_ENDINGS else _root(games, generator)
        )
        search = partial(search_samples, root=tuple(root.tolist()), generator=generator)
        return self._with_oracle(self._full(table_pieces), search)

    def chain(self, games: list[Game], bases: list[int], number: int) -> Samples:
        """With the partial tables over one of these bases."""
        generator, base = np.random.default_rng([*self._seed, 2, number]), bases[number % len(bases)]
        root, defending = _question(games, base, generator)
        search = partial(chain_samples, root=tuple(root.tolist()), defending=defending, generator=generator)
        return self._with_oracle(self._partial(base), search)

    def _full(self, table_pieces: int) -> Coverage:
        return Coverage.full(min(table_pieces, self._blocks.most_pieces))

    def _ending(self, generator: np.random.Generator) -> tuple[np.ndarray, int]:
        slice_ = self._endings[generator.integers(len(self._endings))]
        return random_positions(slice_, 1, generator)[:, 0], slice_.pieces - 2

    def _with_oracle(self, coverage: Coverage, make: Callable[[Oracle], Made]) -> Made:
        reader = self._blocks.reader()
        oracle = Oracle.new(reader.lookup, coverage, self._weights, may_guess=False)
        made = make(oracle)
        if oracle.failed[0]:
            raise reader.failure()
        return made


def _with_partial_tables(blocks: BlockCache, base: int) -> Coverage:
    """As if there were no larger full ones."""
    keys = [key for key in blocks.numbers if key.base == base]
    return Coverage(base, max(key.slice.pieces for key in keys), blocks.index_of(keys))


def _question(games: list[Game], base: int, generator: np.random.Generator) -> tuple[np.ndarray, bool]:
    """At any distance from the tables, and mostly of a side that seems to hold. Last, whether that is the mover."""
    while True:
        game = games[generator.integers(len(games))]
        ply, mover_defends = generator.integers(len(game.scores)), bool(generator.integers(2))
        outlook = game.scores[ply] * (1 if mover_defends else -1)
        beyond, kings = game.pieces[ply] - base, int(game.positions[ply, 2]).bit_count()
        chance = (1 if beyond <= 8 else 0.35) * (1 if outlook > -0.3 else 0.25)
        if beyond > 0 and generator.random() < chance / (1 + kings):
            return game.positions[ply], mover_defends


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

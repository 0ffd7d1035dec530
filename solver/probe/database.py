"""An open directory of tables."""

import threading
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from dbgen.errors import ImpossiblePositionError, InputError, MissingTableError
from dbgen.index.material import Slice
from dbgen.rules.ruleset import Rules
from dbgen.store.batch import score_arrays
from dbgen.store.directory import PathLike, TableDirectory
from dbgen.store.lookup import MISSING, WIN
from dbgen.store.reader import BlockCache, slice_of
from dbgen.units import parse_size
from solver.given import PositionLike, as_position
from solver.position import Move, Position
from solver.probe.lines import RatedMove, Rater
from solver.probe.slices import by_slice
from solver.value import Value

if TYPE_CHECKING:
    from dbgen.distance.patches import Distances
    from solver.probe.samples import Sample

Default = TypeVar("Default")

DEFAULT_CACHE = "512M"


def open_database(
    directory: PathLike | None = None,
    *,
    rules: Rules | str | None = None,
    cache: int | str = DEFAULT_CACHE,
    progress: bool = False,
) -> "Database":
    """Open the tables in `directory`, else in `$CROWNHEAD_DB`, else in the user's data directory.

    Raises RulesMismatchError if `rules` is given and the tables follow the others. Decoded blocks take at most
    `cache` (bytes, or text such as "2G"). With `progress`, a slow distance shows a bar on standard error.
    """
    return Database(TableDirectory(directory, rules), parse_size(cache), progress)


class Database:
    """Made by `open_database`. Any number of threads may use it. Values are for the side to move.

    A position may be given as its FEN. Whatever needs a table raises DamagedTableError if it is damaged, and sees
    tables built after opening.
    """

    def __init__(self, directory: TableDirectory, cache_bytes: int, progress: bool) -> None:
        self._directory = directory
        self._blocks: BlockCache | None = BlockCache(directory, cache_bytes)
        self._progress = progress
        self._distances: Distances | None = None
        self._starting_distances = threading.Lock()

    @property
    def path(self) -> Path:
        return self._directory.path

    @property
    def rules(self) -> Rules:
        return self._directory.rules

    def close(self) -> None:
        self._blocks = None
        self._distances = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def probe(self, position: PositionLike) -> Value:
        """Raises MissingTableError if the tables do not cover the position."""
        position = as_position(position)
        masks = np.array([[position.black], [position.white], [position.kings]], np.uint32)
        (score,) = self._scores(masks[0], masks[1], masks[2], np.array([position.black_to_move])).tolist()
        if score == MISSING:
            raise blocks_of(self).reader().missing()
        return Value.from_score(score)

    @overload
    def get(self, position: PositionLike) -> Value | None: ...
    @overload
    def get(self, position: PositionLike, default: Default) -> Value | Default: ...
    def get(self, position: PositionLike, default: object = None) -> object:
        """As `probe`, but gives `default` beyond the tables. Damage still raises."""
        try:
            return self.probe(position)
        except MissingTableError:
            return default

    def probe_many(
        self,
        black: ArrayLike,
        white: ArrayLike,
        kings: ArrayLike,
        black_to_move: ArrayLike,
        *,
        missing: int | None = None,
    ) -> np.ndarray:
        """int8 values (1 win, 0 draw, -1 loss) for uint32 masks, in which bit 0 is square 1, and bools.

        An impossible or uncovered position raises, naming its index, unless `missing` gives a code to use.
        """
        if missing is not None and not -128 <= missing <= 127:
            raise InputError(f"the code for missing values must fit an int8, and {missing} does not")
        given = _masks(black, "black"), _masks(white, "white"), _masks(kings, "kings"), _flags(black_to_move)
        try:
            shape = np.broadcast_shapes(*(array.shape for array in given))
        except ValueError:
            raise InputError(f"the arrays differ in shape: {[array.shape for array in given]}") from None
        arrays = [np.ascontiguousarray(np.broadcast_to(array, shape)).reshape(-1) for array in given]
        scores = self._scores_despite_removals(arrays)
        if missing is not None:
            scores[scores > WIN] = missing
        else:
            for index in np.flatnonzero(scores > WIN).tolist():
                try:
                    scores[index] = self.probe(Position(*(array[index] for array in arrays))).score
                except (ImpossiblePositionError, MissingTableError) as error:
                    raise type(error)(f"at index {index}: {error}") from None
        return scores.reshape(shape)

    def moves(self, position: PositionLike) -> list[RatedMove]:
        """Every legal move, best first: quickest wins, draws, then slowest losses. Ties go to the lowest squares."""
        return self._rater.moves(as_position(position))

    def conversion(self, position: PositionLike) -> int | None:
        """That of the best move; 0 if there is no move, and None for a draw."""
        position = as_position(position)
        return self._rater.conversion(position, self.probe(position))

    def line(self, position: PositionLike) -> list[Move]:
        """Best moves to the end of the game or, for a draw, a short sample that holds it."""
        return self._rater.line(as_position(position))

    def sample(self, slice_name: str, count: int, seed: int = 0) -> "Sample":
        """Positions of a slice such as "2m1k-0m3k", uniform and with replacement, either colour to move.

        A seed always gives the same positions, and a larger count only adds to them.
        """
        from solver.probe.samples import whole_sample

        return whole_sample(batches_of_sample(self, slice_name, count, seed), count)

    @property
    def _rater(self) -> Rater:
        return Rater(self.rules, self._values, self._distance_of_lost)

    def _values(self, positions: list[Position]) -> list[Value]:
        """`probe` of each, in one lookup."""
        masks = np.array([(each.black, each.white, each.kings) for each in positions], np.uint32).T.copy()
        scores = self._scores(*masks, np.array([each.black_to_move for each in positions])).tolist()
        pairs = zip(positions, scores, strict=True)
        return [self.probe(each) if score == MISSING else Value.from_score(score) for each, score in pairs]

    def _distance_of_lost(self, own: int, other: int, kings: int) -> int:
        from dbgen.distance.patches import Distances

        # All threads must share one, as each would take its own share of the memory.
        with self._starting_distances:
            distances = self._distances = self._distances or Distances(blocks_of(self), self._progress)
        return distances.of_lost(own, other, kings)

    def _scores_despite_removals(self, arrays: list[np.ndarray]) -> np.ndarray:
        """A table that was removed after opening fails a whole lookup, so this narrows down whom it affects."""
        try:
            return self._scores(*arrays)
        except MissingTableError:
            scores = np.full(len(arrays[0]), MISSING, np.int8)
        present = set(self._directory.slices())
        for identity, indices in by_slice(arrays, np.arange(len(scores))):
            slice_ = slice_of(identity)
            parts = [indices] if slice_ in present or not (slice_.mover.pieces and slice_.other.pieces) else []
            while parts:
                part = parts.pop()
                try:
                    scores[part] = self._scores(*(array[part] for array in arrays))
                except MissingTableError:
                    parts += np.array_split(part, 2) if len(part) > 1 else []
        return scores

    def _scores(self, *arrays: np.ndarray) -> np.ndarray:
        blocks = blocks_of(self)
        scores = score_arrays(blocks.reader(), *arrays)
        if (scores == MISSING).any() and blocks.scan():
            return self._scores(*arrays)
        return scores


def blocks_of(database: Database) -> BlockCache:
    """For the parts of this package that run kernels over the tables."""
    if database._blocks is None:
        raise InputError("the database is closed")
    return database._blocks


def batches_of_sample(database: Database, slice_name: str, count: int, seed: int) -> Iterator["Sample"]:
    """`Database.sample` in constant memory. Bad arguments and a missing table raise at once."""
    from solver.probe.samples import require_natural, sample_batches

    slice_ = Slice.parse(slice_name)
    require_natural(count=count, seed=seed)
    blocks_of(database).directory.open(slice_)
    return sample_batches(database.probe_many, slice_, count, seed)


def _masks(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values)
    needs_check = array.dtype != np.uint32 and array.size
    if needs_check and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > 0xFFFFFFFF):
        raise InputError(f"{name} must hold whole numbers that fit a uint32")
    return array.astype(np.uint32, copy=False)


def _flags(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype != bool and array.size and (array.dtype.kind not in "iu" or not np.isin(array, (0, 1)).all()):
        raise InputError("black_to_move must hold booleans")
    return array.astype(bool, copy=False)

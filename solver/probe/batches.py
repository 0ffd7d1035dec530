"""Scores for a batch in which some positions may fail, each for its own reason, while the rest go on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dbgen.errors import CrownheadError
from dbgen.store.batch import score_arrays
from dbgen.store.lookup import MISSING
from dbgen.store.reader import BlockCache, slice_of
from solver.notation.position_list import PositionBatch
from solver.probe.database import Database, blocks_of
from solver.probe.slices import by_slice

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

# Positions that are looked up together share the decoding of their blocks, which is most of the work.
_MOST_BATCHES, _MOST_LINES = 32, 1 << 18


class ScoredBatch(NamedTuple):
    """`errors` has, by index, those of the positions whose score is MISSING."""

    batch: PositionBatch
    scores: list[int]
    errors: dict[int, Exception]


def score_batches(database: Database, batches: Iterable[PositionBatch], read_ahead: bool) -> Iterator[ScoredBatch]:
    """Without `read_ahead`, each batch is answered before the next is asked for."""
    group: list[PositionBatch] = []
    for batch in batches:
        group.append(batch)
        lines = sum(len(each.fens) + len(each.failures) for each in group)
        if not read_ahead or len(group) == _MOST_BATCHES or lines >= _MOST_LINES:
            yield from _score_group(database, group)
            group = []
    if group:
        yield from _score_group(database, group)


def _score_group(database: Database, group: list[PositionBatch]) -> Iterator[ScoredBatch]:
    columns = zip(*((each.black, each.white, each.kings, each.black_to_move) for each in group), strict=True)
    black, white, kings, black_to_move = map(np.concatenate, columns)
    scores, errors = _score_each(database, (black, white, kings, black_to_move))
    start = 0
    for batch in group:
        part = scores[start : start + len(batch.fens)]
        failed = np.flatnonzero(part == MISSING).tolist()
        yield ScoredBatch(batch, part.tolist(), {index: errors[start + index] for index in failed})
        start += len(part)


def _score_each(database: Database, arrays: Arrays) -> tuple[np.ndarray, dict[int, Exception]]:
    try:
        scores = database.probe_many(*arrays, missing=MISSING)
    except (CrownheadError, OSError):
        scores = np.full(len(arrays[0]), MISSING, np.int8)
    blocks = blocks_of(database)
    errors: dict[int, Exception] = {}
    for identity, indices in by_slice(arrays, np.flatnonzero(scores == MISSING)):
        slice_ = slice_of(identity)
        if slice_.mover.pieces and slice_.other.pieces and not blocks.full_tables[identity]:
            errors |= dict.fromkeys(indices.tolist(), blocks.directory.missing(slice_))
        elif _try_scoring(blocks, arrays, indices, scores):
            for index in indices[scores[indices] == MISSING].tolist():
                if error := _try_scoring(blocks, arrays, np.array([index]), scores):
                    errors[index] = error
    return scores, errors


def _try_scoring(blocks: BlockCache, arrays: Arrays, indices: np.ndarray, scores: np.ndarray) -> Exception | None:
    try:
        found = scores[indices] = score_arrays(blocks.reader(), *(array[indices] for array in arrays))
    except (CrownheadError, OSError) as error:
        return error.with_traceback(None)
    if MISSING not in found:
        return None
    # Only the lookup of a single position leaves word of the table that it lacked.
    return blocks.reader().missing() if len(indices) == 1 else LookupError()

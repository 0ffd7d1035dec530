"""The line that one thread is searching: a stack of frames, and a way to find a position on it."""

from typing import NamedTuple

from dbgen.kernel.jit import inline
from dbgen.kernel.spans import Span
from dbgen.rules.moves import MAX_MOVES

MAX_DEPTH = 4096
OFF_PATH = -1

# Fields of a frame. NODE and CHILDREN are offsets into `children`. LIMITS are the df-pn thresholds, packed as proof
# numbers are. NEEDS is the deepest frame above this one on which something that is anchored here also rests.
KEY, NODE, SLOT, LIMITS, CHILDREN, CHILD_COUNT, EXPANSIONS_BEFORE, NEEDS, PLACE = range(9)
FRAME_WORDS = 9
# Fields of a child. LEAF holds its numbers as a leaf, once they have been needed; RECALLED its present numbers,
# and RESTS_ON the depth of the frame that those assume to hold.
OWN, OTHER, KINGS, CHILD_KEY, LEAF, RECALLED, RESTS_ON = range(7)
CHILD_WORDS = 7

_PLACES = 4 * MAX_DEPTH


class Path(NamedTuple):
    frames: Span
    children: Span
    places: Span  # open addressing from key to depth + 1; removal in stack order leaves no holes

    @classmethod
    def new(cls) -> "Path":
        children = Span.zeros((MAX_DEPTH * MAX_MOVES + 1) * CHILD_WORDS, sparse=True)
        return cls(Span.zeros(MAX_DEPTH * FRAME_WORDS), children, Span.zeros(_PLACES))


@inline
def frame_at(path: Path, depth: int) -> Span:
    return path.frames + depth * FRAME_WORDS


@inline
def _place_of(path: Path, key: int) -> int:
    place = key >> 24 & _PLACES - 1
    while path.places[place] and frame_at(path, path.places[place] - 1)[KEY] != key:
        place = place + 1 & _PLACES - 1
    return place


@inline
def depth_of(path: Path, key: int) -> int:
    """Or OFF_PATH."""
    return path.places[_place_of(path, key)] - 1


@inline
def push(path: Path, depth: int, key: int) -> None:
    frame, place = frame_at(path, depth), _place_of(path, key)
    frame[KEY], frame[PLACE], path.places[place] = key, place, depth + 1


@inline
def pop(path: Path, depth: int) -> None:
    path.places[frame_at(path, depth)[PLACE]] = 0

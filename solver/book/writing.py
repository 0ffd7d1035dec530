"""How the threads of a search add to the book."""

from typing import NamedTuple

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import atomic_load, atomic_store, atomic_swap
from dbgen.kernel.spans import Span
from solver.book.entries import ABSENT, Masks, write_entry
from solver.book.index import Index, enter, has_room, hash_of, note_for


class OpenBook(NamedTuple):
    """`fresh` lists what has been written, in order. It has room for `most_fresh`, and for a whole graph beyond."""

    known: Index
    fresh: Span
    fresh_count: Span
    most_fresh: int
    lock: Span


@inline
def needs_attention(book: OpenBook) -> bool:
    return book.fresh_count[0] >= book.most_fresh or not has_room(book.known)


@routine
def write(book: OpenBook, position: Masks, note: int) -> int:
    """Returns the note that stands: another thread may have been first. A full index learns of it when it has grown."""
    hashed = hash_of(position)
    # This first look brings the bucket into the cache, so that the lock is not held while memory answers.
    earlier = note_for(book.known, position, hashed)
    if earlier != ABSENT:
        return earlier
    while atomic_swap(book.lock, 1):
        while atomic_load(book.lock):
            pass
    known = note_for(book.known, position, hashed)
    if known == ABSENT:
        write_entry(book.fresh + 2 * book.fresh_count[0], position, note)
        book.fresh_count[0] += 1
        if has_room(book.known):
            enter(book.known, position, hashed, note)
    atomic_store(book.lock, 0)
    return note if known == ABSENT else known

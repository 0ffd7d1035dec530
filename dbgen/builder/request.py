"""Which slices a build is asked for, and which of them lack a sound table. Nothing here is compiled."""

from collections.abc import Iterable
from dataclasses import dataclass

from dbgen.errors import DamagedTableError, InputError
from dbgen.index.material import Slice, slices_up_to
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.store.directory import TableDirectory
from dbgen.store.reference import check_against_reference
from dbgen.store.suspects import check_not_suspect


@dataclass(frozen=True)
class Gaps:
    absent: list[Slice]
    damaged: dict[Slice, DamagedTableError]

    @property
    def missing(self) -> list[Slice]:
        return [*self.absent, *self.damaged]


def requested_slices(pieces: int | None, max_per_side: int | None, names: Iterable[str]) -> list[Slice]:
    """With all that they depend on, in build order."""
    named = [Slice.parse(name) for name in ([names] if isinstance(names, str) else names)]
    if pieces is None and not named:
        raise InputError("say how many pieces to build, or name a slice")
    if pieces is not None and not 2 <= pieces <= 2 * MAX_PER_SIDE:
        raise InputError(f"pieces must be between 2 and {2 * MAX_PER_SIDE}, not {pieces}")
    if max_per_side is not None and max_per_side < 1:
        raise InputError(f"the most pieces a side must be at least 1, not {max_per_side}")
    slices = set(slices_up_to(pieces or 0, min(max_per_side or MAX_PER_SIDE, MAX_PER_SIDE)))
    slices.update(*(slice_.with_dependencies() for slice_ in named))
    return sorted(slices, key=lambda each: each.build_order)


def find_gaps(directory: TableDirectory, slices: list[Slice], *, read_all: bool) -> Gaps:
    """Headers are always checked; with `read_all`, so is every byte."""
    present, damaged = set(directory.slices()), {}
    for slice_ in slices:
        if slice_ in present:
            try:
                table = directory.open(slice_)
                check_against_reference(table)
                check_not_suspect(table.path)
                if read_all:
                    table.check_bytes()
            except DamagedTableError as error:
                damaged[slice_] = error
    return Gaps([slice_ for slice_ in slices if slice_ not in present], damaged)

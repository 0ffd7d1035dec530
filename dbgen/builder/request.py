"""Which slices a build is asked for, and which of them lack a sound table. Nothing here is compiled."""

from collections.abc import Iterable
from dataclasses import dataclass

from dbgen.errors import DamagedTableError, InputError
from dbgen.index.material import Slice, slices_up_to
from dbgen.index.partial import TableKey, partial_slices
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.store.directory import TableDirectory
from dbgen.store.reference import check_against_reference
from dbgen.store.suspects import check_not_suspect


@dataclass(frozen=True)
class Gaps:
    absent: list[TableKey]
    damaged: dict[TableKey, DamagedTableError]

    @property
    def missing(self) -> list[TableKey]:
        return [*self.absent, *self.damaged]


def requested_tables(
    pieces: int | None, max_per_side: int | None, names: Iterable[str], partial: int | None
) -> list[TableKey]:
    """With all that they depend on, in build order. Partial tables come last."""
    named = [Slice.parse(name) for name in ([names] if isinstance(names, str) else names)]
    if pieces is None and not named:
        raise InputError("say how many pieces to build, or name a slice")
    if pieces is not None and not 2 <= pieces <= 2 * MAX_PER_SIDE:
        raise InputError(f"pieces must be between 2 and {2 * MAX_PER_SIDE}, not {pieces}")
    if max_per_side is not None and max_per_side < 1:
        raise InputError(f"the most pieces a side must be at least 1, not {max_per_side}")
    if partial is not None and pieces is None:
        raise InputError("partial tables lie on full ones: say of how many pieces")
    base, most = pieces or 0, min(max_per_side or MAX_PER_SIDE, MAX_PER_SIDE)
    if partial is not None and not base < partial < 2 * MAX_PER_SIDE:
        raise InputError(f"partial tables have between {base + 1} and {2 * MAX_PER_SIDE - 1} pieces, not {partial}")
    slices = set(slices_up_to(base, most))
    slices.update(*(slice_.with_dependencies() for slice_ in named))
    full = [TableKey(each) for each in sorted(slices, key=lambda each: each.build_order)]
    return full + [TableKey(each, base) for each in partial_slices(base, partial or 0, most)]


def find_gaps(directory: TableDirectory, keys: list[TableKey], *, read_all: bool) -> Gaps:
    """Headers are always checked; with `read_all`, so is every byte."""
    present, damaged = set(directory.listed()), {}
    for key in keys:
        if key in present:
            try:
                table = directory.open(*key)
                check_against_reference(table)
                check_not_suspect(table.path)
                if read_all:
                    table.check_bytes()
            except DamagedTableError as error:
                damaged[key] = error
    return Gaps([key for key in keys if key not in present], damaged)

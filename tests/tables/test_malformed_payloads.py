"""Payloads written by hand from docs/table-format.md. A checksum does not keep a faulty writer's from the decoder."""

import numpy as np
import pytest

from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.store.decoder import Decoder, Planes, Shape, decode_flips
from dbgen.store.golomb import BitString
from dbgen.store.guided import decode_guided
from dbgen.store.layout import FLIPS, GUIDED_FLIPS, HAS_DRAW, HAS_WIN

LINES = 4
CELLS = 256 * LINES


@kernel
def _decode(decoder, bits, shape, planes):
    return decode_flips(decoder, bits, shape, 1, planes)


@kernel
def _decode_guided(decoder, bits, shape, guide, planes):
    return decode_guided(decoder, bits, shape, 1, guide, planes)


def _coded(numbers, order):
    suffixes = [bin(number + 2**order)[:2:-1] for number in numbers]
    return "".join("0" * (len(suffix) - order) + "1" for suffix in suffixes) + "".join(suffixes)


def _payload(line_gaps, references, *kinds):
    def listed(numbers):
        return "0100" + _coded(numbers, 2) if numbers else ""

    changes = _coded([len(line_gaps)], 4) + listed(line_gaps) + listed(references)
    return changes + "".join(_coded([len(cell_gaps)], 4) + listed(cell_gaps) for cell_gaps in kinds)


def _bit_string(bits):
    data = np.packbits([*map(int, bits), *[0] * 64], bitorder="little")
    return BitString(Span(data), 8 * (len(data) - 8))


def _drawn_cells(bits, guided=None):
    """Of the last payload; None if the decoder refuses it."""
    decoder, planes, stored = Decoder.new(), Planes.new(), Span(np.full(CELLS // 32, 2**32 - 1, np.uint32))
    shape = Shape(FLIPS + HAS_WIN + HAS_DRAW, CELLS // 32, stored, CELLS)
    if not _decode(decoder, _bit_string(bits), shape, planes):
        return None
    if guided:
        guide, planes, shape = planes, Planes.new(), shape._replace(code=GUIDED_FLIPS + HAS_WIN + HAS_DRAW)
        if not _decode_guided(decoder, _bit_string(guided), shape, guide, planes):
            return None
    return np.flatnonzero(np.unpackbits(planes.not_won.array.view(np.uint8), bitorder="little")[:CELLS]).tolist()


def test_the_last_line_may_refer_to_the_first_and_flip_the_last_cell():
    assert _drawn_cells(_payload([3], [4], [5, CELLS - 7])) == [5, 768 + 5, CELLS - 1]


@pytest.mark.parametrize(
    "bits",
    [
        pytest.param(_payload([LINES], [0], []), id="a line past the last"),
        pytest.param(_payload([3], [5], []), id="a reference before the first line"),
        pytest.param(_payload([], [], [5, CELLS - 6]), id="a cell past the last"),
        pytest.param(_payload([], [], [1 << 32]), id="a number that would wrap to 0"),
        pytest.param(_payload([], [], [0] * (CELLS + 1)), id="more flips than cells"),
        pytest.param(_payload([], [], [5]) + "0" * 8, id="a byte too many"),
        pytest.param(_payload([], [], [5, 900])[:-8], id="a byte too few"),
    ],
)
def test_a_malformed_payload_is_refused(bits):
    assert _drawn_cells(bits) is None


# Cells 5 to 8 are drawn in the first line, and every later line copies the one before.
GUIDE = _payload([1], [2], [5, 0, 0, 0])


def test_each_kind_of_cell_has_its_own_flips():
    """The first line leaves out a run of the guide's changes. The last takes back one of the cells that then differ."""
    cells = _drawn_cells(GUIDE, _payload([], [], [0], [7], [1, 1]))
    assert cells == [0, 5, 8, 256, 261, 264, 512, 517, 520, 768, 773, 774, 776]


@pytest.mark.parametrize(
    "bits",
    [
        pytest.param(_payload([3], [6], [], [], []), id="a reference before the first line"),
        pytest.param(_payload([], [], [CELLS - 4], [], []), id="past the last cell that agrees"),
        pytest.param(_payload([], [], [], [0], []), id="past the last that differs"),
        pytest.param(_payload([], [], [], [], [4]), id="past the last that changes"),
        pytest.param(_payload([], [], [], []), id="a list too few"),
    ],
)
def test_a_malformed_guided_payload_is_refused(bits):
    assert _drawn_cells(GUIDE, bits) is None

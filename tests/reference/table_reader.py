"""A reader of version 1 tables that follows docs/table-format.md and nothing else."""

import struct
import zlib
from collections import Counter
from functools import cache
from itertools import accumulate, combinations

import zstandard

WIN, DRAW, LOSS = 1, 0, -1
_WORD = 2**64 - 1


def _bits(mask):
    return [n for n in range(32) if mask >> n & 1]


def _turned(mask):
    return sum(1 << 31 - n for n in _bits(mask))


def _masks(count, squares):
    return [sum(1 << n for n in chosen) for chosen in combinations(range(squares), count)]


def _jumps(n, is_king):
    """(jumped, landing) masks for a piece on bit n."""
    row, file = n // 4, 2 * (n % 4) + 1 - n // 4 % 2
    return [
        tuple(1 << 4 * (row + up * steps) + (file + across * steps) // 2 for steps in (1, 2))
        for up in ((1, -1) if is_king else (1,))
        for across in (1, -1)
        if 0 <= row + 2 * up < 8 and 0 <= file + 2 * across < 8
    ]


def _mix(x):
    x &= _WORD
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _WORD
    return x ^ x >> 31


def _key(placement):
    return placement[0] | placement[1] << 32


def _checked(data, number):
    assert zlib.crc32(data[:-4], number % 2**32) == int.from_bytes(data[-4:], "little")
    return data[:-4]


@cache
def placements(men, kings):
    """By number: (men, kings), or None for padding."""
    slots = sorted(_masks(men, 28), key=lambda mask: (sum(n // 4 for n in _bits(mask)), mask))
    ranks = sorted(_masks(kings, 32))
    ranks += [None] * (-len(ranks) % 256 if kings > 1 else 0)
    numbered = [None if crowned is None else (plain, crowned) for plain in slots for crowned in ranks]
    return numbered + [None] * (-len(numbered) % (32 if men + kings == 1 else 256))


def _real(numbered, first, count):
    return [
        (n, *numbered[n]) for n in range(first, first + count) if numbered[n] and not numbered[n][0] & numbered[n][1]
    ]


class _Bits:
    def __init__(self, data):
        self.left = [byte >> n & 1 for byte in data for n in range(8)][::-1]

    def take(self, count):
        return sum(self.left.pop() << n for n in range(count))

    def numbers(self, count, order):
        widths = []
        for _ in range(count):
            widths.append(order)
            while not self.take(1):
                widths[-1] += 1
        return [2**width + self.take(width) - 2**order for width in widths]

    def count(self):
        return self.numbers(1, 4)[0]

    def list(self, count):
        return self.numbers(count, self.take(4)) if count else []

    def places(self, count):
        return [total - 1 for total in accumulate(gap + 1 for gap in self.list(count))]


def _references(bits, size):
    """Of each line."""
    count = bits.count()
    changes = dict(zip(bits.places(count), bits.list(count), strict=True))
    return list(accumulate(range(size // 256), lambda last, line: changes.get(line, last), initial=0))[1:]


def _copied(plane, cell, reference):
    return reference if reference < 2 else plane[cell - 256 * (reference - 1)]


def _flipped_plane(bits, size, counted):
    """A bit for each of a block's cells, and the references."""
    references, plane = _references(bits, size), []
    flips = {counted[place] for place in bits.places(bits.count())}
    for cell in range(size):
        plane.append(_copied(plane, cell, references[cell // 256]) ^ (cell in flips))
    return plane, references


def _guided_plane(bits, size, counted, guide, guide_references):
    references = [own - 1 if own else its for own, its in zip(_references(bits, size), guide_references, strict=True)]
    listed = [set(bits.places(bits.count())) for _ in range(3)]
    counted, plane, seen, in_a_run = set(counted), [], [0, 0, 0], False
    for cell in range(size):
        copied, guide_copied = (_copied(each, cell, references[cell // 256]) for each in (plane, guide))
        kind = 0 if guide[cell] == copied else 1 if guide[cell] == guide_copied else 2
        is_flipped = False
        if cell in counted:
            is_flipped = seen[kind] in listed[kind]
            seen[kind] += 1
            if kind == 2:
                is_flipped = in_a_run = in_a_run != is_flipped
        plane.append((guide[cell] if kind == 2 else copied) ^ is_flipped)
    assert all(place < count for places, count in zip(listed, seen, strict=True) for place in places)
    return plane, references


def _planes_by_flips(data, code, size, stored, guides):
    """Each with its references, as are the `guides`."""
    bits, planes = _Bits(data), []
    for number in range(2 if code % 8 == 7 else 1):
        counted = [cell for cell in stored if not number or planes[0][0][cell]] if code >= 16 else range(size)
        planes.append(
            _guided_plane(bits, size, counted, *guides[number]) if guides else _flipped_plane(bits, size, counted)
        )
    assert len(bits.left) < 8
    return planes


def _levels_by_zstd(data, code, count):
    planes, plane_bits = zstandard.decompress(data), -(-count // 64) * 64
    assert 8 * len(planes) == plane_bits * (2 if code == 7 else 1)
    return [sum(planes[at // 8] >> at % 8 & 1 for at in range(n, 8 * len(planes), plane_bits)) for n in range(count)]


class TableReader:
    def __init__(self, data):
        self._data, self._decoded = data, {}
        header = _checked(data[:128], 0)
        magic, version, self.rules, layout, *material = struct.unpack_from("<8sHBB4B", header)
        self.height, self.width, page_blocks, self.blocks, size = struct.unpack_from("<HHIQQ", header, 16)
        self.base = header[100]  # of a partial table, in which WIN stands for "holds" and LOSS for nothing
        assert magic == (b"CRWNHLD\n" if self.base else b"CRWNTBL\n")
        assert (version, layout, page_blocks, size) == (1, 1, 128, len(data))
        self.counts, self.stored_counts = struct.unpack_from("<3Q", header, 40), struct.unpack_from("<3Q", header, 64)
        self.digest, payload_checksum = struct.unpack_from("<QI", header, 88)
        assert zlib.crc32(data[128 + 396 * -(-self.blocks // 128) :]) == payload_checksum
        assert header[101:] == bytes(23)
        self.columns, self.rows = placements(*material[:2]), placements(*material[2:])
        assert self.blocks == len(self.columns) // self.width * (len(self.rows) // self.height)

    def entry(self, block):
        """The block's code and payload."""
        number, index = divmod(block, 128)
        page = _checked(self._data[128 + 396 * number :][:396], number)
        lengths = struct.unpack_from("<128H", page, 136)
        start = int.from_bytes(page[:8], "little") + sum(lengths[:index])
        return page[8 + index], self._data[start : start + lengths[index]]

    def stored_cells(self, block):
        """(row, column), in cell order."""
        strip, chunk = divmod(block, len(self.rows) // self.height)
        movers = [
            (column, men | kings, [jump for n in _bits(men | kings) for jump in _jumps(n, kings >> n & 1)])
            for column, men, kings in _real(self.columns, strip * self.width, self.width)
        ]
        cells = []
        for row, men, kings in _real(self.rows, chunk * self.height, self.height):
            other = _turned(men | kings)
            for column, own, jumps in movers:
                if not own & other and not any(over & other and not landing & (own | other) for over, landing in jumps):
                    cells.append((row, column))
        return cells

    def values(self, block):
        """{(row, column): value} of the block's stored cells."""
        (code, payload), cells = self.entry(block), self.stored_cells(block)
        assert (code == 0) == (not cells) and bool(payload) == (code % 8 in (3, 5, 6, 7))
        if not payload:
            return dict.fromkeys(cells, {1: WIN, 2: DRAW, 4: LOSS}.get(code))
        if code < 8:
            levels = _levels_by_zstd(_checked(payload, block), code, len(cells))
        else:
            stored, ((first, _), *second) = self._planes(block)
            levels = [first[cell] and 1 + sum(plane[cell] for plane, _ in second) for cell in stored]
        meanings = {3: [WIN, DRAW], 5: [WIN, LOSS], 6: [DRAW, LOSS], 7: [WIN, DRAW, LOSS]}[code % 8]
        return {cell: meanings[level] for cell, level in zip(cells, levels, strict=True)}

    def guide(self, block):
        """Its number, or None."""
        code, payload = self.entry(block)
        return block + int.from_bytes(payload[:3], "little") - 2**23 if code >= 24 else None

    def _planes(self, block):
        """The stored cells, and the planes of a payload of flips."""
        (code, payload), guide, guides = self.entry(block), self.guide(block), None
        data = _checked(payload, block)
        if guide is not None:
            assert self.entry(guide)[0] == code - 8
            data, guides = data[3:], self._planes(guide)[1]
        stored = [row % self.height * self.width + column % self.width for row, column in self.stored_cells(block)]
        return stored, _planes_by_flips(data, code, self.height * self.width, stored, guides)

    def value_at(self, own, other, kings):
        """Of a stored position, in its mover's frame."""
        column = self.columns.index((own & ~kings, own & kings))
        row = self.rows.index((_turned(other & ~kings), _turned(other & kings)))
        block = column // self.width * (len(self.rows) // self.height) + row // self.height
        if block not in self._decoded:
            self._decoded[block] = self.values(block)
        return self._decoded[block][row, column]

    def position(self, row, column):
        """(black, white, kings) of a cell, with Black to move."""
        (men, kings), (other_men, other_kings) = self.columns[column], self.rows[row]
        return men | kings, _turned(other_men | other_kings), kings | _turned(other_kings)

    def recount(self):
        """Stored wins, losses and draws, and the digest, from the values."""
        counts, words = Counter(), Counter()
        for block in range(self.blocks):
            for (row, column), value in self.values(block).items():
                counts[value] += 1
                words[row, column - column % 32] += ((value == LOSS) | (value != WIN) << 32) << column % 32
        terms = (
            _mix(_mix(_key(self.rows[row])) + _mix(~_key(self.columns[column])) + word)
            for (row, column), word in words.items()
            if word
        )
        return (counts[WIN], counts[LOSS], counts[DRAW]), sum(terms) & _WORD

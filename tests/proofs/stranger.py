"""Reads, checks and forges certificates from docs/certificate-format.md alone, with the tests' own move generator."""

import hashlib
import json

import zstandard

from solver import Position
from tests.reference.moves import moves
from tests.reference.table_reader import WIN, TableReader

# For each claim: whether the prover moves first, and the least score that it must get.
GOALS = {
    "win": [(True, 1)],
    "loss": [(False, 1)],
    "at-least-draw": [(True, 0)],
    "at-most-draw": [(False, 0)],
    "draw": [(True, 0), (False, 0)],
}


class RefusedError(Exception):
    pass


def read(path):
    """The header and the choices of each strategy."""
    data = path.read_bytes()
    assert hashlib.sha256(data[:-32]).digest() == data[-32:]
    first, header, frames = data[:-32].split(b"\n", 2)
    assert first in (b"crownhead certificate 1", b"crownhead certificate 2")
    header, choices = json.loads(header), []
    for sizes in header["strategies"]:
        choices.append(zstandard.decompress(frames[: sizes["bytes"]]))
        frames = frames[sizes["bytes"] :]
    return header, choices


def write(path, header, choices, version=1):
    frames = [zstandard.compress(bytes(each)) for each in choices]
    sizes = zip(header["strategies"], choices, frames, strict=True)
    header = header | {"strategies": [old | {"choices": len(new), "bytes": len(frame)} for old, new, frame in sizes]}
    return seal(path, f"crownhead certificate {version}\n{json.dumps(header)}\n".encode() + b"".join(frames))


def seal(path, data):
    path.write_bytes(data + hashlib.sha256(data).digest())
    return path


def _in_frame(position):
    masks = position.black, position.white, position.kings
    if position.black_to_move:
        return masks
    black, white, kings = (int(f"{mask:032b}"[::-1], 2) for mask in masks)
    return white, black, kings


def successors(position, rules):
    found = moves(position.black, position.white, position.kings, position.black_to_move, rules != "english")
    return sorted({Position(*move[1:4], not position.black_to_move) for move in found}, key=_in_frame)


def slice_name(position):
    own, other, kings = _in_frame(position)
    return "-".join(f"{(side & ~kings).bit_count()}m{(side & kings).bit_count()}k" for side in (own, other))


def partial_holds(header, directory):
    """A test of whether a partial table that the header names proves a quiet position for the prover."""
    tables = {}
    for name, digest in header["tables"].items():
        if "@" in name:
            table = tables[name.split("@")[0]] = TableReader((directory / f"{name}.holds").read_bytes())
            assert table.digest == int(digest, 16)

    def holds(position, prover_moves):
        own, other, kings = _in_frame(position)
        table, is_ahead = tables.get(slice_name(position)), (own.bit_count() > other.bit_count()) == prover_moves
        return table is not None and is_ahead and table.value_at(own, other, kings) == WIN

    return holds


def walk(header, prover_first, choose, visit_leaf, on_cycle=lambda _: None, replies=lambda found: found, held=None):
    """Returns the positions that are not leaves, in the order met."""
    met, path, stack = {}, set(), [(Position.from_fen(header["fen"]), prover_first, False)]
    while stack:
        position, prover_moves, leaving = stack.pop()
        if leaving:
            path.remove(position)
            continue
        found = successors(position, header["rules"])
        quiet = not found or found[0].pieces == position.pieces
        if not found or (quiet and slice_name(position) in header["tables"]):
            visit_leaf(position, prover_moves, bool(found))
        elif quiet and held and held(position, prover_moves):
            continue
        elif position in path:
            on_cycle(position)
        elif position not in met:
            met[position] = None
            path.add(position)
            if prover_moves and len(found) > 1:
                found = [found[choose(position, found)]]
            following = found if prover_moves else replies(found)
            stack += [(position, prover_moves, True)] + [(each, not prover_moves, False) for each in following[::-1]]
    return list(met)


def check(path, db):
    """Returns the claim, or raises RefusedError."""
    header, all_choices = read(path)
    for goal, sizes, choices in zip(GOALS[header["claim"]], header["strategies"], all_choices, strict=True):
        _check_strategy(header, *goal, sizes["positions"], list(choices[::-1]), db)
    return header["claim"]


def _check_strategy(header, prover_first, least, positions, choices, db):
    def visit_leaf(position, prover_moves, in_tables):
        score = db.probe(position).score if in_tables else -1
        if (score if prover_moves else -score) < least:
            raise RefusedError(f"leaf {position}")

    def on_cycle(position):
        if least == 1:
            raise RefusedError(f"cycle {position}")

    held = partial_holds(header, db.path) if least == 0 else None
    met = walk(header, prover_first, lambda *_: choices.pop(), visit_leaf, on_cycle, held=held)
    if len(met) != positions or choices:
        raise RefusedError("counts")

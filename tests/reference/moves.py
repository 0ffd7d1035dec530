"""The rules, on rows and columns. Masks have bit 0 for square 1, and Black moves towards row 7."""

from numba import njit

DIAGONALS = ((1, -1), (1, 1), (-1, -1), (-1, 1))


@njit
def coordinates(square):
    row = (square - 1) // 4
    return row, 2 * ((square - 1) % 4) + (1 if row % 2 == 0 else 0)


@njit
def square_at(row, column):
    """0 off the board."""
    return 4 * row + column // 2 + 1 if 0 <= row < 8 and 0 <= column < 8 else 0


@njit
def bit(square):
    return 1 << (square - 1)


@njit
def moves(black, white, kings, black_to_move, crowned_continues):
    """(path, black, white, kings) after each legal move. A path has its squares as digits in base 33."""
    own, other = (black, white) if black_to_move else (white, black)
    forward, last_row = (1, 7) if black_to_move else (-1, 0)
    found, captures = [], False
    for start in range(1, 33):
        if not own & bit(start):
            continue
        friends = own & ~bit(start)
        unfinished = [(start, start, other, kings & bit(start) != 0)]
        while unfinished:
            path, square, enemies, is_king = unfinished.pop()
            row, column = coordinates(square)
            jumps_on = False
            for down, across in DIAGONALS:
                over, landing = square_at(row + down, column + across), square_at(row + 2 * down, column + 2 * across)
                allowed = down == forward or (is_king and (crowned_continues or kings & bit(start) != 0))
                if allowed and landing and enemies & bit(over) and not (friends | enemies) & bit(landing):
                    crowned = is_king or row + 2 * down == last_row
                    unfinished.append((33 * path + landing, landing, enemies & ~bit(over), crowned))
                    jumps_on = captures = True
            if enemies != other and not jumps_on:
                found.append(_after(path, friends, enemies, kings, square, is_king, black_to_move))
    for start in range(1, 33):
        if captures or not own & bit(start):
            continue
        row, column = coordinates(start)
        is_king = kings & bit(start) != 0
        for down, across in DIAGONALS:
            target = square_at(row + down, column + across)
            if (is_king or down == forward) and target and not (own | other) & bit(target):
                crowned = is_king or row + down == last_row
                found.append(
                    _after(33 * start + target, own & ~bit(start), other, kings, target, crowned, black_to_move)
                )
    return found


@njit
def _after(path, friends, enemies, kings, square, is_king, black_moved):
    own, kings = friends | bit(square), kings & (friends | enemies) | (bit(square) if is_king else 0)
    return (path, own, enemies, kings) if black_moved else (path, enemies, own, kings)


def squares_of(path):
    return (*squares_of(path // 33), path % 33) if path else ()

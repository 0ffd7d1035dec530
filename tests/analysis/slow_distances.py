"""Distances to conversion by their definition: one position at a time, with the reference move generator."""

from functools import cache
from itertools import combinations, count

from tests.reference.moves import moves


def mask(squares):
    return sum(1 << square - 1 for square in squares)


def patch(black_men, black_kings, white_men, white_kings):
    """(black, white, kings, black_to_move) for men on the given squares, and so many kings anywhere."""
    free = [square for square in range(1, 33) if square not in (*black_men, *white_men)]
    return [
        (mask(black_men + black), mask(white_men + white), mask(black + white), black_to_move)
        for black in combinations(free, black_kings)
        for white in combinations([square for square in free if square not in black], white_kings)
        for black_to_move in (True, False)
    ]


def distances(positions, crowned_continues, score):
    """For each won or lost position of a patch. `score` is asked only about positions outside it."""
    score, inside = cache(score), set(positions)
    quiet, exits = {}, {}
    for position in positions:
        reached = [(*after, not position[3]) for _, *after in moves(*position, crowned_continues)]
        quiet[position] = [each for each in reached if each in inside]
        exits[position] = [-score(each) for each in reached if each not in inside]
    won, lost = {}, {position: 0 for position in positions if not quiet[position] and not exits[position]}
    undecided = inside - set(lost)
    for plies in count(1):
        wins = [each for each in undecided if 1 in exits[each] or any(reply in lost for reply in quiet[each])]
        losses = [
            each
            for each in undecided
            if all(value == -1 for value in exits[each]) and all(reply in won for reply in quiet[each])
        ]
        if not wins and not losses:
            return won | lost
        won |= dict.fromkeys(wins, plies)
        lost |= dict.fromkeys(losses, plies)
        undecided -= {*wins, *losses}

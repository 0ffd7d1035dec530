"""Plays a strategy against every reply, depth first. It trusts only the values that the tables store."""

from typing import NamedTuple

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.shared import prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, shift_down
from dbgen.store.lookup import FAILED, Lookup, slice_id, stored_hold
from solver.certificate.leaves import Leaves, held_by_table
from solver.certificate.rules import LIST_WORDS, entry, list_captures, list_steps

FINISHED, PAUSED, NO_SCORE, WRONG_LEAF, CYCLE, ILLEGAL_MOVE, OUT_OF_CHOICES, TOO_MANY_POSITIONS = range(8)
# Words of the state. On a fault, the position at fault is still on top of the stack.
HEIGHT, POSITIONS, CHOICES = range(3)
STACK_MARGIN = LIST_WORDS

# A position is `own | other << 32`, then its kings with these flags.
PROVER_MOVES, _ON_PATH, _LEAVING = 1 << 32, 1 << 33, 1 << 34
_SQUARES = 0xFFFFFFFF
_NO_LEAF = -1


class Replay(NamedTuple):
    holding: bool
    choices: Span
    choice_count: int
    position_count: int
    leaves: Leaves
    met: Span  # open addressing, with more slots than the positions that one call can bring it to
    slots: int
    found: Span
    unfinished: Span
    state: Span


@inline
def _home(replay: Replay, pieces: int, rest: int) -> int:
    return shift_down(mix(mix(pieces) ^ rest), 1) % replay.slots


@inline
def _meeting(replay: Replay, pieces: int, rest: int) -> Span:
    slot = _home(replay, pieces, rest)
    while replay.met[2 * slot] and (replay.met[2 * slot] != pieces or replay.met[2 * slot + 1] & ~_ON_PATH != rest):
        slot = slot + 1 if slot + 1 < replay.slots else 0
    return replay.met + 2 * slot


@kernel
def meet_again(replay: Replay, entries: Span, count: int) -> None:
    """Fill `met` from the slots of a smaller one."""
    for index in range(count):
        pieces, rest = entries[2 * index], entries[2 * index + 1]
        if pieces:
            met = _meeting(replay, pieces, rest & ~_ON_PATH)
            met[0], met[1] = pieces, rest


@inline
def _judge_leaf(lookup: Lookup, replay: Replay, position: tuple[int, int, int], prover_moves: bool) -> int:
    """For a position without a capture: 1 if it supports the claim, 0 if it refutes it, FAILED or _NO_LEAF."""
    if position[1] == 0:
        return int(prover_moves)
    table = replay.leaves.full[slice_id(*position)]
    if table == 0:
        return held_by_table(lookup, replay.leaves, position, prover_moves) or _NO_LEAF
    # The prover wins where the other side does not hold.
    holds = stored_hold(lookup, table, position, prover_moves == replay.holding)
    return holds if holds == FAILED or replay.holding else 1 - holds


@kernel
def replay_some(lookup: Lookup, replay: Replay, stack: Span, stack_words: int, steps: int) -> int:
    """PAUSED after so many steps, or if the stack is nearly full."""
    state = replay.state
    for _ in range(steps):
        if state[HEIGHT] == 0:
            return FINISHED
        if 2 * state[HEIGHT] + STACK_MARGIN > stack_words:
            break
        top = stack + 2 * (state[HEIGHT] - 1)
        pieces, rest = top[0], top[1]
        if rest & _LEAVING:
            _meeting(replay, pieces, rest ^ _LEAVING)[1] ^= _ON_PATH
            state[HEIGHT] -= 1
            continue
        own, other, kings, prover_moves = pieces & _SQUARES, shift_down(pieces, 32), rest & _SQUARES, rest >> 32 != 0

        count = list_captures(own, other, kings, lookup.crowned_continues, replay.found, replay.unfinished)
        if count == 0:
            verdict = _judge_leaf(lookup, replay, (own, other, kings), prover_moves)
            if verdict == _NO_LEAF:
                count = list_steps(own, other, kings, replay.found)
                verdict = _NO_LEAF if count else int(not prover_moves)
            if verdict == 1:
                state[HEIGHT] -= 1
                continue
            if verdict != _NO_LEAF:
                return NO_SCORE if verdict == FAILED else WRONG_LEAF

        met = _meeting(replay, pieces, rest)
        if met[0]:
            if met[1] & _ON_PATH:
                return CYCLE
            state[HEIGHT] -= 1
            continue
        if state[POSITIONS] == replay.position_count:
            return TOO_MANY_POSITIONS
        first, last = 0, count - 1
        if prover_moves and count > 1:
            if state[CHOICES] == replay.choice_count:
                return OUT_OF_CHOICES
            first = last = replay.choices[state[CHOICES]]
            if first >= count:
                return ILLEGAL_MOVE
            state[CHOICES] += 1
        state[POSITIONS] += 1
        # Coming round again is a draw, so only a win need know which positions are on the present path.
        if replay.holding:
            met[0], met[1] = pieces, rest
            state[HEIGHT] -= 1
        else:
            met[0], met[1], top[1] = pieces, rest | _ON_PATH, rest | _LEAVING
        for index in range(last, first - 1, -1):
            own, other, kings = entry(replay.found, index)
            top = stack + 2 * state[HEIGHT]
            top[0], top[1] = own | other << 32, kings | (0 if prover_moves else PROVER_MOVES)
            prefetch(replay.met + 2 * _home(replay, top[0], top[1]))
            state[HEIGHT] += 1
    return PAUSED

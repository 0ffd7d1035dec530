"""Chooses the guides of a stretch: again and again, the block whose followers would save most, or nearly."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from dbgen.builder.compacting.families import MOST_MEMBERS, Stretch, by_values
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span

NO_GUIDE = -1
# A block makes so many *offers* in each family: to those for whom it comes nearest to being the best guide.
_OFFERS = 32
# An offer is `(the follower's cost << 10) | (its distance in steps + MOST_MEMBERS)`, or 0.
_COST_SHIFT = MOST_MEMBERS.bit_length()
# The offers; then the rest of `_Market`, what `batches` sorts, and Python's share of a payload.
BYTES_A_BLOCK = 4 * 2 * _OFFERS + 128


class _Market(NamedTuple):
    """Of each block of the stretch."""

    blocks: int
    steps: tuple[int, int]
    offers: Span  # [block][side][offer]
    alone: Span  # its cost with no guide
    least: Span  # its cost so far
    guides: Span  # the one that it follows; itself, if it is one; or NO_GUIDE
    most_gain: Span  # that it could still bring as a guide


class Guides:
    def __init__(self, stretch: Stretch) -> None:
        count = len(stretch.blocks)
        offers, others = Span.zeros(count * 2 * _OFFERS, np.uint32), (Span.zeros(count) for _ in range(4))
        self._market = _Market(count, stretch.steps, offers, *others)

    def note(self, side: int, members: np.ndarray, costs: np.ndarray) -> None:
        """`costs[a, b]` is that of a with the guide b, or with none if they are one. Threads may share this."""
        market, numbers = self._market, np.arange(len(members))
        alone = market.alone.array[members] = costs.diagonal()
        regrets = (costs.T - costs.min(axis=1)) * MOST_MEMBERS + numbers  # all unlike, so that any sort agrees
        regrets[alone <= costs.T] = np.iinfo(np.int64).max
        kept = min(_OFFERS, len(members))
        regrets = np.partition(regrets, kept - 1)[:, :kept]
        followers = np.minimum(regrets % MOST_MEMBERS, len(members) - 1)
        distances = (members[followers] - members[:, None]) // market.steps[side]
        offers = (costs[followers, numbers[:, None]] << _COST_SHIFT) | (distances + MOST_MEMBERS)
        market.offers.array.reshape(-1, 2, _OFFERS)[members, side, :kept] = offers * (regrets < np.iinfo(np.int64).max)

    def choose(self) -> None:
        market = self._market
        market.least.array[:], market.guides.array[:] = market.alone.array, NO_GUIDE
        market.most_gain.array[:] = threshold = np.iinfo(np.int32).max
        while threshold > 0:
            threshold = (_choose_above(market, threshold) * 15 + 15) // 16

    def batches(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Of blocks with the same values: their numbers, and for the first few the place of its guide among them.

        Each block with a payload is among those few in one batch. The rest are there only to guide.
        """
        guides, numbers = self._market.guides.array, np.arange(self._market.blocks)
        for alike in by_values(np.argsort(np.where(guides == NO_GUIDE, numbers, guides), kind="stable"), values):
            for own in np.array_split(alike, ceil(len(alike) / (MOST_MEMBERS // 2))):
                members = np.append(own, np.setdiff1d(guides[own], np.append(own, NO_GUIDE)))
                order, follows = np.argsort(members), (guides[own] != NO_GUIDE) & (guides[own] != own)
                yield members, np.where(follows, order[members[order].searchsorted(guides[own])], NO_GUIDE)


@inline
def _offer(market: _Market, guide: int, number: int) -> tuple[int, int]:
    """The follower, and what it would save."""
    offer, step = market.offers[guide * 2 * _OFFERS + number], market.steps[0] if number < _OFFERS else market.steps[1]
    follower = guide + ((offer & (2 * MOST_MEMBERS - 1)) - MOST_MEMBERS) * step
    if offer == 0 or market.guides[follower] == follower:
        return guide, 0
    return follower, max(market.least[follower] - (offer >> _COST_SHIFT), 0)


@kernel
def _choose_above(market: _Market, threshold: int) -> int:
    """Those that gain at least so much. Returns the most that another could."""
    most = 0
    for block in range(market.blocks):
        if market.most_gain[block] >= threshold:
            gain = (market.least[block] - market.alone[block]) * 3 // 4  # the estimates flatter a poor guide
            for number in range(2 * _OFFERS):
                gain += _offer(market, block, number)[1]
            market.most_gain[block] = gain
            if gain >= threshold:
                market.guides[block], market.most_gain[block] = block, 0
                for number in range(2 * _OFFERS):
                    follower, saving = _offer(market, block, number)
                    if saving:
                        market.guides[follower] = block
                        market.least[follower] -= saving
        most = max(most, market.most_gain[block])
    return most

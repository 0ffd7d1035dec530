"""How a walk's table of positions grows. A certificate's own count only bounds it, since that may be false."""

_GROWTH = 8


def room_for(needed: int, most: int) -> int:
    """The least of `most`, an eighth of it and so on that has room. So growing takes only an eighth more memory."""
    room = most
    while room // _GROWTH >= needed:
        room //= _GROWTH
    return room

"""The two questions about a position: does Black hold, that is, avoid losing, and does White?"""

from collections.abc import Mapping

from dbgen.errors import InputError

SIDES = "black", "white"


def sides_asked(holds: str | None) -> tuple[str, ...]:
    if holds not in (None, *SIDES):
        raise InputError(f"the side that holds must be {' or '.join(SIDES)}, not {holds!r}")
    return SIDES if holds is None else (holds,)


def describe_remaining(remaining: Mapping[str, float]) -> str:
    """Such as `about 3.1e+05 for black`."""
    return ", ".join(f"about {cost:.2g} for {side}" for side, cost in remaining.items())

"""Progress on standard error, for those who ask for it."""

import sys

from tqdm import tqdm


def progress_bar(shown: bool, label: str, total: int | None, unit: str, done: int = 0, delay: float = 0) -> tqdm:
    """A log file gets an update every few seconds, not ten a second."""
    interval = 0.1 if sys.stderr.isatty() else 3
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=True,
        disable=not shown,
        delay=delay,
        mininterval=interval,
        maxinterval=interval,
        miniters=0,
        smoothing=0,
    )


def note(shown: bool, message: str) -> None:
    if shown:
        tqdm.write(message, file=sys.stderr)

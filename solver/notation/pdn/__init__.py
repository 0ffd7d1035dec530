"""Games in Portable Draughts Notation. Reading goes from `tokens` through `records` to `reader`."""

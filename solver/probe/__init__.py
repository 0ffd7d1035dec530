"""Values, moves and lines from the tables."""

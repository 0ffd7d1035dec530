"""Asks questions of endgame tables. Only the names in `__all__` are public."""

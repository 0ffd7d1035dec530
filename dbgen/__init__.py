"""Makes and reads endgame tables. Only the names in `__all__` are public."""

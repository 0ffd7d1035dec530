"""Retrograde analysis as bit-matrix algebra: solves one tile, given the tiles that its moves reach."""

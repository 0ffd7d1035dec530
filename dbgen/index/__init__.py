"""Materials, slices, bands, and the numbering of placements."""

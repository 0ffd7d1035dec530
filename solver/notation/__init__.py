"""FEN, PDN and pictures of the board."""

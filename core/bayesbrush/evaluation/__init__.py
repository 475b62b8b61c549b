"""How good a classifier is, and what its map says."""

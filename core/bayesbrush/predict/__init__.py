"""Tiles, the colour table and threads: the one path for the view, export and batch."""

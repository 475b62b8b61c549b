"""Carrying a model from the images that were painted to others, which are lit or stained differently."""

"""The default model. `model.py` runs its stages, and `fitting.py` fits them."""

"""The open work, what follows from it, and the workers that compute it."""

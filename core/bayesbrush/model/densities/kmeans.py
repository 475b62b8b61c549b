"""Seeded k-means."""

import numpy as np

from bayesbrush._util.arrays import Array


def nearest(points: Array, centres: Array) -> Array:
    """The nearest of (M, D) centres to each of (n, D) points. |p - c|² is |c|² - 2 p·c, plus what c leaves alone."""
    return np.asarray(((centres**2).sum(axis=1) - points @ (2 * centres.T)).argmin(axis=1))


def memberships(labels: Array) -> Array:
    """(M, n) ones and zeros, for the labels that occur."""
    return np.asarray(np.flatnonzero(np.bincount(labels))[:, None] == labels, np.float64)


def kmeans(points: Array, count: int, rng: np.random.Generator, rounds: int = 10) -> Array:
    """A cluster number for each of (n, D) points, from a k-means++ start. Repeated points give fewer clusters."""
    points = points - points.mean(axis=0)
    chosen = [int(rng.random() * len(points))]
    distances = np.full(len(points), np.inf)
    while len(chosen) < count:
        offsets = points - points[chosen[-1]]
        distances = np.minimum(distances, np.einsum("nd,nd->n", offsets, offsets))
        if distances.max() < 1e-12:
            break
        chosen.append(int(np.searchsorted(np.cumsum(distances), rng.random() * distances.sum())))
    # Lattice data has exact ties, which rounding would break one way in 0-1 and another in 0-255.
    labels = nearest(points, points[chosen] + 1e-4 * rng.standard_normal((len(chosen), points.shape[1])))
    for _ in range(rounds):
        members = memberships(labels)
        labels, before = nearest(points, members @ points / members.sum(axis=1, keepdims=True)), labels
        if np.array_equal(labels, before):
            break
    return labels

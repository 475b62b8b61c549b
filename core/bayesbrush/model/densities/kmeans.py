"""k-means, from a seeded start or from a fixed one."""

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


def split_clusters(points: Array, weights: Array, count: int, rounds: int = 3) -> Array:
    """A cluster number for each of (n, D) weighted points, with no random start, so that like data gives like clusters.

    The cluster of most scatter is cut across its longest axis until there are `count`. k-means then moves the borders.
    """
    points = (points - points.mean(axis=0)).astype(np.float32)
    weights, labels = weights.astype(np.float32), np.zeros(len(points), np.intp)

    def cut(label: int) -> tuple[float, Array]:
        """The scatter along a cluster's longest axis, and its members on one side."""
        members = np.flatnonzero(labels == label)
        own, share = points[members], weights[members]
        own -= share @ own / share.sum()
        scatters, axes = np.linalg.eigh((own.T * share @ own).astype(np.float64))
        # The nudges keep the ties of lattice data from falling one way in 0-1 and another in 0-255.
        axis = axes[:, -1] * np.sign(axes[:, -1] @ np.linspace(1, 2, len(axes)) + 1e-9)
        far = own @ axis.astype(np.float32) > 1e-4
        return (float(scatters[-1]) if 0 < far.sum() < len(far) else 0.0), members[far]

    cuts: dict[int, tuple[float, Array]] = {}
    for new in range(1, count):
        cuts |= {label: cut(label) for label in range(new) if label not in cuts}
        widest = max(cuts, key=lambda label: cuts[label][0])
        scatter, moved = cuts.pop(widest)
        if not scatter:
            break
        labels[moved] = new
    for _ in range(rounds if labels.any() else 0):
        shares = memberships(labels).astype(np.float32) * weights
        labels = nearest(points, shares @ points / shares.sum(axis=1, keepdims=True))
    return labels

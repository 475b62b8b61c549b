"""Random points in each mapped action, over one map or many."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint, parallel_map, part_of_progress, with_progress
from bayesbrush.data.ids import NO_DATA
from bayesbrush.predict.class_map import count_actions
from bayesbrush.project.document import UNANSWERED, MapCheck

USUAL_POINTS = 50  # a stratum
MOST_POINTS = 10_000

Reader = Callable[[Box], Array]  # a window of a map: its action ids, and no data wherever no point may fall


class SampledMap(NamedTuple):
    bounds: Box
    counts: Array  # (256,) pixels by action id
    weighted: Array  # the same, in multiples of a pixel of the size that all the maps share
    open: Callable[[], Reader]  # it is called only if a point falls here


def draw_points(maps: Sequence[SampledMap], per_stratum: int, seed: int, signature: str) -> MapCheck:
    """Within each action, every equal area is equally likely. The points are asked in shuffled order.

    The counts say how many fall in each map, so only those maps are read.
    """
    if not 1 <= per_stratum <= MOST_POINTS:
        raise BayesBrushError(f"The number of points for each class must be from 1 to {MOST_POINTS:,}.")
    rng = np.random.default_rng(seed)
    counts, weighted = np.array([each.counts for each in maps]), np.array([each.weighted for each in maps], np.float64)
    counts[:, NO_DATA] = weighted[:, NO_DATA] = 0
    # By map and action: which of that action's pixels are chosen, counted in the order in which they are read.
    ranks: dict[int, dict[int, Array]] = {}
    for action in np.flatnonzero(counts.sum(axis=0)).tolist():
        sizes = counts[:, action]
        if sizes.sum() > per_stratum:
            sizes = np.minimum(sizes, rng.multinomial(per_stratum, weighted[:, action] / weighted[:, action].sum()))
        for member in np.flatnonzero(sizes).tolist():
            ranks.setdefault(member, {})[action] = rng.choice(counts[member, action], sizes[member], replace=False)
    if not ranks:
        raise BayesBrushError("The map holds no data to check.")

    def locate(member: int) -> list[tuple[int, int, int]]:
        return [(member, *point) for point in _pixels_of_rank(maps[member], ranks[member])]

    found = with_progress(parallel_map(locate, sorted(ranks)), len(ranks))
    members, indices, strata = rng.permutation([point for points in found for point in points]).T
    answers, totals = np.full(len(indices), UNANSWERED, np.uint8), np.ceil(weighted.sum(axis=0)).astype(np.int64)
    return MapCheck(indices, strata.astype(np.uint8), answers, totals, signature, members=members)


def _pixels_of_rank(sampled: SampledMap, ranks: dict[int, Array]) -> list[tuple[int, int]]:
    """The flat index and the action of each."""
    read, passed, points = sampled.open(), np.zeros(256, np.int64), []
    for cell in sampled.bounds.tiles(CELL):
        checkpoint()
        actions = read(cell)
        here = count_actions(actions)
        for action, wanted in ranks.items():
            if len(own := wanted[(wanted >= passed[action]) & (wanted < passed[action] + here[action])]):
                rows, columns = np.divmod(np.flatnonzero(actions == action)[own - passed[action]], cell.shape[1])
                indices = (rows + cell.top) * sampled.bounds.right + columns + cell.left
                points += [(index, action) for index in indices.tolist()]
        passed += here
    if not np.array_equal(passed[1:], sampled.counts[1:]):
        raise BayesBrushError("A map has changed since it was counted, so classify again before drawing points.")
    return points


def draw_within_groups(
    groups: Sequence[Sequence[int]], maps: Sequence[SampledMap], per_stratum: int, seed: int, signature: str
) -> MapCheck:
    """As `draw_points`, with points of their own for each group of places in `maps`, all shuffled together."""
    parts = []
    for number, places in enumerate(groups):
        with part_of_progress(number / len(groups), 1 / len(groups)):
            part = draw_points([maps[place] for place in places], per_stratum, seed + number, signature)
        parts.append(replace(part, members=np.array(places)[part.members], groups=np.full(len(part.indices), number)))
    names, counts = ("indices", "strata", "answers", "members", "groups"), np.array([p.mapped_counts for p in parts])
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    check = replace(parts[0], **joined, mapped_counts=counts.sum(axis=0), group_counts=counts)
    return check.chosen(np.random.default_rng(seed).permutation(len(check.indices)))

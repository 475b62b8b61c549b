"""Unbiased areas of change, from random points that are answered on both dates.

A check of change is an ordinary one whose points come in twos: a place on the earlier image, then the same place on
the later. Both carry the pair of actions that was mapped there, the earlier as the group and the later as the stratum.
"""

from typing import NamedTuple

import numpy as np

from bayesbrush.evaluation.map_check import Interval, drawn_pixels, interval
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck

USUAL_CHANGE_POINTS = 20  # for each pair of actions. There are many pairs, and each point takes two answers

Pair = tuple[int, int]


class ChangeEstimate(NamedTuple):
    """In pixels."""

    pairs: dict[Pair, Interval]  # by earlier and later class
    changed: Interval
    points: int


def estimate_change(check: MapCheck) -> ChangeEstimate | None:
    """None until every mapped pair has a point that is answered on both dates."""
    assert check.groups is not None
    assert check.group_counts is not None
    answers, sizes = check.answers.reshape(-1, 2).astype(np.int64), check.group_counts.ravel()
    mapped, truth = check.groups[::2] * 256 + check.strata[::2], answers @ [256, 1]
    skipped = (answers == SKIPPED).any(axis=1)
    answered = ~skipped & (answers != UNANSWERED).all(axis=1)
    strata = np.flatnonzero(sizes)
    pairs, rows = np.union1d(strata, truth[answered]), np.searchsorted(strata, mapped)
    points = np.zeros((len(strata), len(pairs)), np.int64)
    np.add.at(points, (rows[answered], np.searchsorted(pairs, truth[answered])), 1)
    if not points.any(axis=1).all():
        return None
    expected = sizes[strata] @ (points / points.sum(axis=1, keepdims=True))
    draws = np.asarray(
        sum(
            drawn for _, drawn in drawn_pixels(points, sizes[strata], np.bincount(rows[skipped], minlength=len(strata)))
        )
    )
    differs = pairs // 256 != pairs % 256
    return ChangeEstimate(
        {divmod(pair, 256): interval(expected[n], draws[..., n]) for n, pair in enumerate(pairs.tolist())},
        interval(expected[differs].sum(), draws[..., differs].sum(axis=-1)),
        int(answered.sum()),
    )

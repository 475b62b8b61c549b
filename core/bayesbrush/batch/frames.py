"""Where a check's points may fall in each plane of a result. It is kept in a file, so a study's records stay small."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.io.files import reading
from bayesbrush.measure.regions import PlacedRegions
from bayesbrush.project.runs import Runs


def write_frames(path: Path, frames: Sequence[PlacedRegions]) -> None:
    arrays: dict[str, Array] = {}
    for number, frame in enumerate(frames):
        parts = {"excluded": frame.excluded} | ({} if frame.whole else {"inside": Runs.union(frame.runs)})
        arrays |= {f"{name} {number}": np.array([runs.rows, runs.starts, runs.stops]) for name, runs in parts.items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def read_frame(path: Path, number: int, bounds: Box) -> PlacedRegions:
    with reading(path, "a record of regions"), np.load(path) as arrays:
        inside = [Runs(*arrays[name])] if (name := f"inside {number}") in arrays else []
        return PlacedRegions([""] * len(inside), inside, Runs(*arrays[f"excluded {number}"]), bounds, whole=not inside)

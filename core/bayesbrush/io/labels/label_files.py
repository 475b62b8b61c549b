"""Labels for an image of which only the size is at hand."""

from pathlib import Path

import numpy as np

from bayesbrush.data.image import ArrayImage
from bayesbrush.io.labels import reading
from bayesbrush.project.imports import LabelImport, LabelOptions


def read_labels(path: Path, size: tuple[int, int], zero_is_class: bool = False) -> LabelImport:
    return reading.read_labels(path, ArrayImage(np.broadcast_to(np.uint8(0), size)), LabelOptions(zero_is_class)).on({})

"""Labkit's labelings: `.labeling` files, and TIFFs with a `.labels` file beside them."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from bayesbrush.data.image import Image
from bayesbrush.io.labels.formats import label_sets_path
from bayesbrush.io.labels.json_text import read_json
from bayesbrush.io.labels.label_images import marked_pixels, open_label_image
from bayesbrush.io.labels.placing import from_points, matching_planes, on_image
from bayesbrush.project.imports import ForeignClass, FoundLabels, LabelOptions


class _Interval(msgspec.Struct):
    max: list[int]
    min: list[int] = []


class _Labeling(msgspec.Struct):
    interval: _Interval
    labels: dict[str, list[list[int]]]  # each point is x, y, then z or time or both
    colors: dict[str, str] = {}


class _LabelSets(msgspec.Struct, rename="camel"):
    label_sets: list[list[str]]  # for each value in the TIFF, the labels that it stands for


def read_labeling(path: Path, image: Image, options: LabelOptions) -> FoundLabels:
    labeling = msgspec.convert(read_json(path), _Labeling)
    origin = np.array(labeling.interval.min or 0)
    extent = (np.array(labeling.interval.max) - origin + 1).tolist()
    if not 2 <= len(extent) <= 4:
        raise ValueError("a labeling must have from two to four dimensions")
    labels = {name: points for name, points in labeling.labels.items() if not options.is_void(name)}
    if any(len(point) != len(extent) for points in labels.values() for point in points):
        raise ValueError(f"a point does not have {len(extent)} coordinates")
    points = np.array([point for points in labels.values() for point in points], np.int64).reshape(-1, len(extent))
    points -= origin
    if ((points < 0) | (points >= extent)).any():
        raise ValueError("a point lies outside its interval")

    width, height, depths, times = (*extent, 1, 1)[:4]
    x, y, z, time = np.pad(points, ((0, 0), (0, 4 - len(extent)))).T
    planes = matching_planes(path, {"T": times, "Z": depths}, image)
    members = np.repeat(np.arange(len(labels)), [len(points) for points in labels.values()])
    classes = [ForeignClass(name, colour=labeling.colors.get(name, "").lower() or None) for name in labels]
    found = from_points((height, width), planes, np.stack([time * depths + z, y, x]), members, classes)
    return on_image(path, found, image, made_as_stored=True)


def read_tiff_labeling(path: Path, image: Image, options: LabelOptions) -> FoundLabels:
    label_sets = msgspec.convert(read_json(label_sets_path(path)), _LabelSets).label_sets
    names = sorted({name for names in label_sets for name in names if not options.is_void(name)}, key=_natural_order)
    # Labels may overlap, and the first in Labkit's order wins. -1 is for a value with no label.
    member_of = np.array([next((n for n, name in enumerate(names) if name in held), -1) for held in label_sets])
    classes = [ForeignClass(name) for name in names]
    labels, planes = open_label_image(path), []
    for marks in marked_pixels(path, labels, image, LabelOptions(zero_is_class=bool(label_sets and label_sets[0]))):
        if not np.isin(marks.members, np.arange(len(label_sets))).all():
            raise ValueError(f"it has a value that {label_sets_path(path).name} does not list")
        members = member_of[marks.members.astype(np.int64)]
        if (kept := members >= 0).any():
            planes.append(replace(marks, indices=marks.indices[kept], members=members[kept], classes=classes))
    return on_image(path, FoundLabels(labels.shape[:2], classes, planes), image, made_as_stored=True)


def _natural_order(name: str) -> list[str | int]:
    """So that “Label 2” comes before “Label 10”."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]

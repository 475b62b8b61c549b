"""The strokes and class names in an ilastik project. Its classifier is a pickle, and is never touched."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, listed
from bayesbrush.data.image import Image
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.labels.placing import from_points, matching_planes, on_image, require_few_enough, stored_size
from bayesbrush.project.imports import ForeignClass, FoundLabels, LabelOptions

_LARGEST_DATASET = 2**28  # values
_AXES = "tzyx"


class _Lane(NamedTuple):
    """One of the project's images."""

    names: list[str]  # its nickname, and the parts of its path without their endings
    axes: str  # such as "zyxc"
    sizes: dict[str, int]  # by axis; empty where an old project does not say
    blocks: list[Any]  # its strokes, each an array cut out of the image


def read_ilastik(path: Path, image: Image, options: LabelOptions, image_name: str) -> FoundLabels:
    h5py = import_extra("h5py", "microscopy", f"{path.name} is an ilastik project")
    with h5py.File(path, "r") as project:
        if "PixelClassification/LabelSets" not in project:
            raise BayesBrushError(f"{path.name} holds no strokes of ilastik's pixel classification.")
        applet = project["PixelClassification"]
        stroke_sets = sorted(applet["LabelSets"].items(), key=lambda item: (len(item[0]), item[0]))
        lanes = [_lane(project, number, blocks) for number, (_, blocks) in enumerate(stroke_sets)]
        lane, notes = _chosen_lane(path, lanes, image, image_name)
        points, values = _strokes(path, lane)
        classes = _classes(applet, int(values.max(initial=0)))

    wanted = [entry for entry in classes if not (options.is_void(entry.id) or options.is_void(entry.name))]
    ids = np.array([entry.id for entry in wanted], np.int64)
    kept = np.isin(values, ids)
    ours = image.metadata.plane_axes
    assumed = dict(zip(_AXES, (ours.get("T", 1), ours.get("Z", ours.get("P", 1)), *stored_size(image)), strict=True))
    times, depths, height, width = sizes = [(lane.sizes or assumed).get(axis, 1) for axis in _AXES]
    if (points >= np.array(sizes)[:, None]).any():
        raise BayesBrushError(f"{path.name} has strokes outside the image, so it was made for another one.")
    time, z, y, x = points[:, kept]
    planes = matching_planes(path, {"T": times, "Z": depths}, image)
    members = np.searchsorted(ids, values[kept])
    found = from_points((height, width), planes, np.stack([time * depths + z, y, x]), members, wanted)
    return on_image(path, replace(found, notes=notes), image, made_as_stored=True)


def _lane(project: Any, number: int, blocks: Any) -> _Lane:
    info = project.get(f"Input Data/infos/lane{number:04}/Raw Data", {})
    nickname, file, tags = (
        _text(_values(info[key])) if key in info else "" for key in ("nickname", "filePath", "axistags")
    )
    # The path of an HDF5 image goes on inside its file.
    names = [
        nickname or f"image {number + 1}",
        *(Path(part).stem for part in PureWindowsPath(file).parts if "." in part),
    ]
    axes = _axes(tags) if tags else ""
    sizes = dict(zip(axes, _values(info["shape"]).tolist(), strict=True)) if axes and "shape" in info else {}
    return _Lane(names, axes, sizes, list(blocks.values()))


def _chosen_lane(path: Path, lanes: list[_Lane], image: Image, image_name: str) -> tuple[_Lane, tuple[str, ...]]:
    if not any(lane.blocks for lane in lanes):
        raise BayesBrushError(f"{path.name} holds no strokes.")
    stem, sizes = comparable(Path(image_name).stem), (stored_size(image), image.shape[:2])
    named = [lane for lane in lanes if stem in map(comparable, lane.names)]
    candidates = named or lanes
    fitting = [lane for lane in candidates if not lane.sizes or (lane.sizes.get("y"), lane.sizes.get("x")) in sizes]
    if len(candidates) > 1 and len(fitting) != 1:
        raise BayesBrushError(
            f"{path.name} has several images ({listed([lane.names[0] for lane in lanes])}), and neither its name "
            "nor its size tells which this one is, so name its file as in ilastik."
        )
    lane = (fitting or candidates)[0]
    if named or not image_name:
        return lane, ()
    return lane, (f"The strokes in {path.name} were painted on “{lane.names[0]}”; check that it is {image_name}.",)


def _strokes(path: Path, lane: _Lane) -> tuple[Array, Array]:
    """The (4, n) times, depths, rows and columns of the painted pixels, and their (n,) label numbers."""
    points, values, count = [np.empty((4, 0), np.int64)], [np.empty(0, np.int64)], 0
    for block in lane.blocks:
        # An image with a mask keeps each block as a group.
        pixels = _values(block if hasattr(block, "shape") else block["data"])
        axes = _axes(_text(block.attrs["axistags"])) if "axistags" in block.attrs else lane.axes
        starts = [int(start) for start in re.findall(r"(\d+):\d+", _text(block.attrs["blockSlice"]))]
        if not len(axes) == len(starts) == pixels.ndim:
            raise ValueError("it does not say which axes its strokes have, so open and save it in a newer ilastik")
        require_few_enough(path, count := count + int(np.count_nonzero(pixels)))
        places = pixels.nonzero()
        by_axis = {axis: place + start for axis, place, start in zip(axes, places, starts, strict=True)}
        points.append(np.stack([by_axis.get(axis, np.zeros_like(places[0])) for axis in _AXES]))
        values.append(pixels[places].astype(np.int64))
    return np.concatenate(points, axis=1), np.concatenate(values)


def _classes(applet: Any, highest: int) -> list[ForeignClass]:
    if highest > 255:
        raise ValueError(f"it has a label numbered {highest}")
    names = [_text(name) for name in np.ravel(_values(applet["LabelNames"]))] if "LabelNames" in applet else []
    colours = np.reshape(_values(applet["LabelColors"]), (-1, 3)).tolist() if "LabelColors" in applet else []
    classes: list[ForeignClass] = []
    for place in range(max(len(names), highest)):
        name = names[place] if place < len(names) and names[place].strip() else f"Label {place + 1}"
        # ilastik tells its labels apart by number, and lets two share a name.
        if comparable(name) in (comparable(entry.name or "") for entry in classes):
            name = f"{name} ({place + 1})"
        colour = "#" + bytes(colours[place]).hex() if place < len(colours) else None
        classes.append(ForeignClass(name, place + 1, colour))
    return classes


def _values(dataset: Any) -> Any:
    if dataset.external or dataset.is_virtual:
        raise ValueError("it keeps its data in other files")
    if math.prod(dataset.shape) > _LARGEST_DATASET:
        raise ValueError(f"it claims an array of {math.prod(dataset.shape):,} values")
    return dataset[()]


def _text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _axes(axistags: str) -> str:
    return "".join(axis["key"] for axis in json.loads(axistags)["axes"])

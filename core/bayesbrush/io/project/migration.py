"""How a project of an earlier format becomes one of today's. Only this and `old_fits.py` know of those formats."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.axes import POSITION
from bayesbrush.data.reading import Reading
from bayesbrush.data.scale import Packing
from bayesbrush.io.geo.sentinel import scale_by_name
from bayesbrush.io.geo.sidecars import aux_path
from bayesbrush.io.images.formats import PHOTO_SUFFIXES, TIFF_SUFFIXES
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.project import old_fits
from bayesbrush.io.project.archive import ArchiveReader
from bayesbrush.io.project.project_images import holds_image, open_for
from bayesbrush.model.model import Model
from bayesbrush.project.display import Display
from bayesbrush.project.document import Place, Project, ProjectImage

Json = dict[str, Any]


def migrated(text: bytes, archive: ArchiveReader) -> tuple[bytes, list[int]]:
    """The `project.json` of format 1 or 2 in format 3, and the ids of the images that release 1.0 added.

    Converted arrays are added to the archive.
    """
    document = msgspec.json.decode(text)
    if document["format_version"] == 1:
        _from_format_1(document)
    earliest = [image["id"] for image in document["images"] if image.get("reading", {}).get("legacy")]
    _from_format_2(document, archive)
    return msgspec.json.encode(document), earliest


def completed(project: Project, model: Model | None, earliest: list[int]) -> tuple[Project, Model | None]:
    """With what was not recorded: how the files were read, and what the images of release 1.0's model were like."""
    project = _in_stored_numbers(_with_todays_axes(project))
    images = (_read_as_painted(project, entry) if entry.id in earliest else entry for entry in project.images)
    project = replace(project, images=tuple(images))
    if any(not entry.reading.palette for entry in project.images):
        project = replace(project, reading=replace(project.reading, palette=False))
    if model and model.reference is None and model.class_ids == project.sampled_ids:
        model = old_fits.with_reference(model, project.samples())
    return project, model


def _from_format_1(document: Json) -> None:
    # Typing a pixel size set both the image's and the usual one. Any other came from the file, and is read again.
    for image in document["images"]:
        typed = image["pixel_size"] if image["pixel_size"] == document["usual_pixel_size"] else None
        image["reading"] = {"pixel_size": typed, "legacy": True}
    # Only the model's note shows that it was fitted while images were missing. Table rows give a note too.
    note = document["model"]["note"] if document["model"] else ""
    if "no position" in note and (document["loose"] is None or note.startswith("The samples have")):
        document["fitted_without"] = [image["id"] for image in document["images"]]
    if document["layout"]:
        display = msgspec.convert(document["display"], Display)
        document["display"] = msgspec.to_builtins(_display_of_format_1(display, len(document["layout"]["names"])))
    document["settings"]["adapt"] = False


def _from_format_2(document: Json, archive: ArchiveReader) -> None:
    for image in document["images"]:
        image["strokes"] = {name: image.pop(name) for name in ("indices", "class_ids", "values", "filled")}
        if image.get("reading", {}).pop("legacy", False):
            image["plane"] = _renamed_axes(image["plane"])
            if image["path"].lower().endswith((".ome.tif", ".ome.tiff")):  # it opened the first image of a set
                image["reading"]["series"] = image["reading"].get("series") or 1
    for place in (*document["images"], *(document.get("study_check") or {}).get("places", [])):
        if place["path"].lower().endswith((".lsm", ".czi", ".lif")) and not place.get("reading", {}).get("axes"):
            # These have no pages of an unknown kind, so their axes can be renamed even if the files are missing.
            place["plane"] = {axis.replace("P", POSITION): index for axis, index in place["plane"].items()}
    if document["settings"].get("model", "auto") == "auto":  # its map is now another, so a check is of an earlier one
        for check in (document.get("study_check"), *(image["check"] for image in document["images"])):
            if check:
                check["map_signature"] = ""
    if (objects := document.get("objects")) and not (objects["class_ids"] or objects["min_size"]):
        objects["min_size"] = None  # it counts nothing, so no figure changes if it leaves specks out from now on
    if document["model"]:
        is_auto = document["settings"].get("model", "auto") == "auto"
        document["model"] = old_fits.model_of_format_2(document["model"], is_auto, archive)
    if document.get("kept"):
        document["kept"] = old_fits.kept_of_format_2(document["kept"], archive)


def _display_of_format_1(display: Display, count: int) -> Display:
    """Release 1.0 showed the first of `count` channels as red, green and blue, whatever they were."""
    if display.bands and max(display.bands) < count:
        return display
    return replace(display, bands={1: (0,), 2: (0, 1, 0)}.get(count, (0, 1, 2)))


def _renamed_axes(plane: dict[str, int]) -> dict[str, int]:
    """A letter's second use is primed. Release 1.0 counted axes of length 1 among the uses."""
    renamed: dict[str, int] = {}
    for name, index in plane.items():
        letter = name.rstrip("′")
        renamed[letter + "′" * sum(other.startswith(letter) for other in renamed)] = index
    return renamed


def _with_todays_axes(project: Project) -> Project:
    """Positions, and times that only the names of the other axes gave away, were taken for pages or for depth."""

    @cache
    def axes_of(path: Path, reading: Reading) -> dict[str, int]:
        with suppress(BayesBrushError):
            return open_image(path, reading=reading).metadata.plane_axes if os.path.exists(path) else {}  # noqa: PTH110
        return {}

    def plane_of(place: ProjectImage | Place) -> dict[str, int]:
        axes = axes_of(place.path, place.reading) if place.plane else {}
        if len(axes) != len(place.plane) or axes.keys() == place.plane.keys():
            return place.plane
        return dict(zip(axes, place.plane.values(), strict=True))

    if check := project.study_check:
        check = replace(check, places=tuple(replace(place, plane=plane_of(place)) for place in check.places))
    images = tuple(entry if entry.embedded else replace(entry, plane=plane_of(entry)) for entry in project.images)
    return replace(project, images=images, study_check=check)


def _in_stored_numbers(project: Project) -> Project:
    """No scale or offset was applied, so the strokes and the model are in the numbers that their files store."""
    entries = {entry.source: entry for entry in (*project.painted, *project.images)}
    packings = {source: _packing_of(entry) for source, entry in entries.items()}
    usual = next(iter(packings.values()), Packing() if project.channels else None)
    images = (replace(one, reading=replace(one.reading, packing=packings[one.source])) for one in project.images)
    if check := project.study_check:
        places = (replace(place, reading=replace(place.reading, packing=usual)) for place in check.places)
        check = replace(check, places=tuple(places))
    return replace(project, images=tuple(images), reading=replace(project.reading, packing=usual), study_check=check)


def _packing_of(entry: ProjectImage) -> Packing | None:
    """The scales that its file declares. None if applying them changes nothing."""
    if entry.embedded is not None:
        return Packing()
    if entry.path.suffix.lower() in PHOTO_SUFFIXES and not os.path.exists(aux_path(entry.path)):  # noqa: PTH110
        return None
    if holds_image(entry.path, replace(entry, reading=replace(entry.reading, packing=Packing()))):
        with suppress(BayesBrushError):
            image = open_image(entry.path, reading=entry.reading)
            if image.metadata.scales:
                return Packing(tuple(scale[:2] for scale in image.metadata.scales), entry.labels.values.dtype.name)
            had_bad_bands = image.shape[2] < entry.labels.values.shape[1]
            return Packing() if had_bad_bands else None
    scale = scale_by_name(entry.path)
    return Packing((scale[:2],), "uint16") if scale else Packing()


def _read_as_painted(project: Project, entry: ProjectImage) -> ProjectImage:
    """With the reading under which a TIFF shows the pixels that its strokes recorded.

    Release 1.0 applied no ImageJ palette, opened the first image of a set, and took most unnamed axes for planes.
    """
    if entry.path.suffix.lower() not in TIFF_SUFFIXES or not holds_image(entry.path, entry):
        return entry
    witnesses = entry.labels[:: len(entry.labels) // 24 + 1]

    def fits(reading: Reading) -> bool:
        with suppress(BayesBrushError):
            image = open_for(project.channels, entry.path, reading, entry.plane)
            return image.shape[:2] == entry.size and np.array_equal(
                image.values_at(witnesses.indices)[0], witnesses.values
            )
        return False

    changes: list[Json] = [
        {},
        {"series": 1},
        {"palette": False},
        *({"axes": "P" * count + "YX"} for count in (1, 2, 3)),
    ]
    return replace(entry, reading=next(filter(fits, (replace(entry.reading, **one) for one in changes)), entry.reading))

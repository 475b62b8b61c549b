"""Adding image files to a project, and finding them again. Content decides, so strokes never land on another image."""

import hashlib
import itertools
import os
import shutil
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.boxes import CELL
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint, with_progress
from bayesbrush.data.channels import Channels
from bayesbrush.data.conforming import conformed
from bayesbrush.data.image import Image
from bayesbrush.data.reading import Reading
from bayesbrush.io.files import file_digest, unused_name
from bayesbrush.io.images.opening import IMAGE_SUFFIXES, open_image
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.labels import Labels


def open_for(channels: Channels | None, path: Path, reading: Reading, plane: dict[str, int] | None = None) -> Image:
    """A file's image, in the channels of the project that it is to join."""
    image = open_image(path, plane, reading=reading)
    return conformed(image, channels, path.name) if channels else image


def open_corrected(
    project: Project, path: Path, reading: Reading, plane: dict[str, int] | None = None
) -> tuple[Image, Reading]:
    """A file's image, and how it was read: with the typed pixel size, if it states the one that the user overruled."""
    image = open_image(path, plane, reading=reading)
    if reading.pixel_size is None and project.corrects(image.metadata.pixel_size):
        reading = replace(reading, pixel_size=project.usual_pixel_size)
        image = open_image(path, plane, reading=reading)
    return image, reading


def file_entry(image: Image, path: Path, reading: Reading) -> ProjectImage:
    """The record of an image that was read from this file. It has no id until it joins a project."""
    whole = image.in_memory and not image.metadata.plane_axes
    return ProjectImage(
        0,
        path.absolute(),
        file_digest(path),
        image.shape[:2],
        Labels.none(image),
        dict(image.plane),
        image.metadata.pixel_size,
        reading=reading,
        pixel_digest=pixel_digest(image) if whole else "",
    )


def pixel_digest(image: Image) -> str:
    """SHA-256 of what an image holds, whatever file it came in."""
    digest = hashlib.sha256(repr((image.shape, image.dtype.str)).encode())
    for top in range(0, image.shape[0], CELL):
        pixels, valid = image.read(image.bounds._replace(top=top, bottom=min(top + CELL, image.shape[0])))
        digest.update(np.ascontiguousarray(pixels if valid is None else np.where(valid[..., None], pixels, 0)).data)
        digest.update(b"" if valid is None else np.packbits(valid).tobytes())
    return digest.hexdigest()


def holds_image(path: Path, entry: ProjectImage) -> bool:
    """Whether a file has the entry's bytes or, having been saved again without loss, its pixels."""
    # Hashing a pipe or a device would never end. Unlike Path's methods, these never raise.
    if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113
        return False
    with suppress(BayesBrushError):
        if file_digest(path) == entry.digest:
            return True
        if entry.pixel_digest:
            image = open_image(path, reading=entry.reading)
            return image.shape[:2] == entry.size and pixel_digest(image) == entry.pixel_digest
    return False


def find_moved(missing: Sequence[ProjectImage], folder: Path) -> dict[int, Path]:
    """New places by id. Files of the same name below the folder are tried first, then the other images in it."""
    found: dict[int, Path] = {}
    names = {entry.path.name for entry in missing}
    namesakes = (path for path in folder.rglob("*") if path.name in names)
    others = (path for path in folder.glob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    for path in itertools.chain(namesakes, others):
        checkpoint()
        waiting = [entry for entry in missing if entry.id not in found]
        if not waiting:
            break
        with suppress(BayesBrushError):
            digest = file_digest(path) if path.is_file() or path.is_dir() else None
            for entry in waiting:
                if entry.digest == digest or (entry.path.name == path.name and holds_image(path, entry)):
                    found[entry.id] = path
    return found


def copy_images(project: Project, companions: dict[Path, tuple[Path, ...]], folder: Path) -> Project:
    """The project with its images copied into a folder. `companions` holds the other files that each is read from."""
    places: dict[Path, Path] = {}
    try:
        for path, others in with_progress(companions.items(), len(companions)):
            names, home = _relative_names([path, *others]), folder
            # A file and its companions must keep their names, so on a clash they get a folder of their own.
            if any(_clashes(file, home / name) for file, name in names.items()):
                home = unused_name(folder / path.stem)
            for file, name in names.items():
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                if not (home / name).exists():
                    (shutil.copytree if file.is_dir() else shutil.copyfile)(file, home / name)
                places[file] = (home / name).absolute()
    except OSError as error:
        raise BayesBrushError(f"The images could not be copied to {folder}: {error.strerror or error}.") from error

    def moved(reading: Reading) -> Reading:
        copy = places.get(reading.shared_mask) if reading.shared_mask else None
        return reading.with_mask_file(copy.as_posix()) if copy else reading

    for entry in project.images:
        path = places.get(entry.path, entry.path)
        project = edits.change_image(project, entry.id, path=path, reading=moved(entry.reading))
    for check in project.wide_checks:
        copies = (replace(one, path=places.get(one.path, one.path), reading=moved(one.reading)) for one in check.places)
        project = edits.with_check(project, replace(check, places=tuple(copies)))
    return replace(project, reading=moved(project.reading))


def _relative_names(files: list[Path]) -> dict[Path, Path]:
    """From the folder that holds them all, since a scene finds its bands by where they lie."""
    plain = {file: Path(os.path.normpath(file.absolute())) for file in files}
    drive = plain[files[0]].drive
    top = os.path.commonpath([file.parent for file in plain.values() if file.drive == drive])
    return {file: place.relative_to(top) if place.drive == drive else Path(file.name) for file, place in plain.items()}


def _clashes(source: Path, target: Path) -> bool:
    return target.exists() and file_digest(source) != file_digest(target)


def changed_readings(project: Project, entry: ProjectImage, reading: Reading) -> dict[Hashable, Reading]:
    """By source, the entry's first. A choice that changes what the channels are must hold for every file."""
    old, shared = entry.reading, dict[str, Any]()
    if reading.as_stored != old.as_stored:
        shared["as_stored"] = reading.as_stored
    if reading.mask != old.mask and any(mask and not mask.file for mask in (reading.mask, old.mask)):
        shared["mask"] = reading.mask
    others = (other for other in project.images if shared and other.embedded is None and other.source != entry.source)
    return {entry.source: reading} | {other.source: replace(other.reading, **shared) for other in others}


def reread(entry: ProjectImage, image: Image, reading: Reading) -> ProjectImage:
    """The entry under another reading of its file, which gave `image`. Strokes stay, and take its values."""
    if (len(entry.labels) or entry.touch_ups) and image.shape[:2] != entry.size:
        raise BayesBrushError(f"Read that way, {entry.name} has another size, so its strokes would not fit it.")
    fresh = file_entry(image, entry.path, reading)
    labels = entry.labels.with_values_of(image) if len(entry.labels) else fresh.labels
    kept = entry if fresh.size == entry.size else replace(fresh, id=entry.id)
    return replace(
        kept,
        digest=fresh.digest,
        pixel_digest=fresh.pixel_digest,
        plane=fresh.plane,
        pixel_size=fresh.pixel_size,
        reading=reading,
        labels=labels,
        touch_ups=(entry.touch_ups and entry.touch_ups.with_values_of(image)) or None,
    )

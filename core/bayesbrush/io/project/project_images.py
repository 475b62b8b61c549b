"""Finding a project's images again. Content decides, so strokes never land on another image."""

import os
from contextlib import suppress
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.image import Image
from bayesbrush.io.files import file_digest
from bayesbrush.io.images.opening import IMAGE_SUFFIXES, open_image
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage


def with_image_file(project: Project, path: Path, plane: dict[str, int] | None = None) -> tuple[Project, Image]:
    """The project with this file as its last image."""
    image = open_image(path, plane)
    return edits.add_image(project, image, path, file_digest(path), plane), image


def open_entry(entry: ProjectImage) -> Image:
    # Hashing a pipe or a device would never end.
    if not os.path.isfile(entry.path):  # noqa: PTH113 - unlike Path.is_file, it never raises
        raise BayesBrushError(f"{entry.path} does not exist.")
    if file_digest(entry.path) != entry.digest:
        raise BayesBrushError(f"{entry.path} is no longer the image that was labelled.")
    image = open_image(entry.path, entry.plane)
    if image.shape[:2] != entry.size:
        raise BayesBrushError(f"{entry.path} does not have the size that the project records.")
    return image


def open_project_images(project: Project) -> dict[int, Image]:
    """The images that are still where they were, unchanged, by id."""
    images = {}
    for entry in project.images:
        checkpoint()
        with suppress(BayesBrushError):
            images[entry.id] = open_entry(entry)
    return images


def find_moved(missing: list[ProjectImage], folder: Path) -> dict[int, Path]:
    """New places by id. Files of the same name below the folder are tried first, then the other images in it."""
    names = {entry.path.name for entry in missing}
    found: dict[int, Path] = {}

    def consider(path: Path) -> None:
        checkpoint()
        if len(found) < len(missing):
            with suppress(BayesBrushError):
                digest = file_digest(path)
                found.update({entry.id: path for entry in missing if entry.digest == digest})

    for path in folder.rglob("*"):
        checkpoint()
        if len(found) == len(missing):
            break
        if path.name in names and path.is_file():
            consider(path)
    for path in folder.glob("*"):
        if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
            consider(path)
    return found

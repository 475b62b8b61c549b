"""What `project.json` holds, and how each earlier format becomes the present one. A `str` may name an array."""

from typing import Annotated

import msgspec
from msgspec import structs

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import Channels
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.reading import Reading
from bayesbrush.io.project.stored_model import StoredKept, StoredModel
from bayesbrush.model.settings import Settings
from bayesbrush.project.display import Display
from bayesbrush.project.document import Category
from bayesbrush.project.objects import ObjectEdit, ObjectSettings
from bayesbrush.project.regions import MapRegions, Region

FORMAT_VERSION = 2
FROM_PROJECT = "$PROJECT/"  # before the path of a mask that all images share, and so do not find beside them


class Header(msgspec.Struct, kw_only=True):
    format_version: Annotated[int, msgspec.Meta(ge=1)]
    written_by: str
    saved_from: str = ""  # "window", "Python", or a command such as "train"


class StoredPlace(msgspec.Struct, kw_only=True):
    path: str
    size: tuple[int, int]
    plane: dict[str, int]
    reading: Reading
    georeference: Georeference | None = None


class StoredCheck(msgspec.Struct, kw_only=True):
    indices: str
    strata: str
    answers: str
    mapped_counts: str
    map_signature: str
    places: list[StoredPlace] = []
    members: str | None = None
    pixel_size: PixelSize | None = None
    scope: str = ""
    regions_signature: str = ""
    of_stack: bool = False


class StoredPixels(msgspec.Struct):
    values: str
    valid: str | None


class StoredImage(msgspec.Struct, kw_only=True):
    id: int
    path: str
    sha256: str
    pixels_sha256: str = ""
    size: tuple[int, int]
    plane: dict[str, int]
    reading: Reading = Reading()
    pixel_size: PixelSize | None
    indices: str
    class_ids: str
    values: str
    filled: str
    check: StoredCheck | None
    regions: tuple[Region, ...] = ()
    object_edits: tuple[ObjectEdit, ...] = ()
    embedded: StoredPixels | None = None


class StoredTable(msgspec.Struct):
    values: str
    class_ids: str


class Document(Header, kw_only=True):
    layout: Channels | None
    classes: tuple[Category, ...]
    added_actions: tuple[Category, ...]
    loss: list[list[float]]
    settings: Settings
    display: Display
    reading: Reading = Reading()
    usual_pixel_size: PixelSize | None
    area_unit: str | None = None
    objects: ObjectSettings = ObjectSettings()
    map_regions: MapRegions | None = None
    images: list[StoredImage]
    loose: StoredTable | None
    test: StoredTable | None
    study_check: StoredCheck | None = None
    model: StoredModel | None
    kept: StoredKept | None = None
    fitted_without: tuple[int, ...] = ()


def migrated(document: Document) -> Document:
    """Fields that an earlier format lacks have taken their defaults. This derives those that need more."""
    return _from_format_1(document) if document.format_version == 1 else document


def _from_format_1(document: Document) -> Document:
    # Typing a pixel size set both the image's and the usual one. Any other came from the file, and is read again.
    images = []
    for image in document.images:
        typed = image.pixel_size if image.pixel_size == document.usual_pixel_size else None
        images.append(structs.replace(image, reading=Reading(pixel_size=typed, legacy=True)))
    # Only the model's note shows that it was fitted while images were missing. Table rows give a note too.
    note = document.model.note if document.model else ""
    lacked_images = "no position" in note and (document.loose is None or note.startswith("The samples have"))
    fitted_without = tuple(image.id for image in images) if lacked_images else ()
    display = document.display.of_format_1(len(document.layout.names)) if document.layout else document.display
    return structs.replace(document, images=images, fitted_without=fitted_without, display=display)

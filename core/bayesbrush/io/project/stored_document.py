"""What `project.json` holds. A `str` may name an array."""

from typing import Annotated

import msgspec

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import Channels
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.reading import Reading
from bayesbrush.io.project.stored_features import StoredKept
from bayesbrush.io.project.stored_model import StoredModel
from bayesbrush.model.settings import Settings
from bayesbrush.project.display import Display
from bayesbrush.project.document import Category, RunChoices
from bayesbrush.project.objects import KindLabel, ObjectEdit, ObjectSettings, PieceEdit, Threshold, TypicalObject
from bayesbrush.project.ratios import Ratio
from bayesbrush.project.regions import MapRegions, Region

FORMAT_VERSION = 3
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
    row: str = ""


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
    run_signature: str = ""
    run_choices: RunChoices | None = None
    blind: bool = False  # where it is not known, it is not claimed
    groups: str | None = None
    group_counts: str | None = None
    group_keys: tuple[str, ...] = ()


class StoredPixels(msgspec.Struct):
    values: str
    valid: str | None


class StoredLabels(msgspec.Struct):
    indices: str
    class_ids: str
    values: str
    filled: str
    fingerprint: str = ""


class StoredImage(msgspec.Struct, kw_only=True):
    id: int
    path: str
    sha256: str
    pixels_sha256: str = ""
    size: tuple[int, int]
    plane: dict[str, int]
    reading: Reading = Reading()
    pixel_size: PixelSize | None
    strokes: StoredLabels
    touch_ups: StoredLabels | None = None
    check: StoredCheck | None
    regions: tuple[Region, ...] = ()
    object_edits: tuple[ObjectEdit, ...] = ()
    piece_edits: tuple[PieceEdit, ...] = ()
    kind_labels: tuple[KindLabel, ...] = ()
    embedded: StoredPixels | None = None


class StoredTable(msgspec.Struct):
    values: str
    class_ids: str
    places: str | None = None  # (3, N): each row's image id, x and y, or -1


class Document(Header, kw_only=True):
    layout: Channels | None
    classes: tuple[Category, ...]
    added_actions: tuple[Category, ...]
    loss: list[list[float]]
    settings: Settings
    display: Display
    reading: Reading = Reading()
    usual_pixel_size: PixelSize | None
    misstated_pixel_size: PixelSize | None = None
    area_unit: str | None = None
    objects: ObjectSettings = ObjectSettings()
    map_regions: MapRegions | None = None
    typical_objects: dict[int, TypicalObject] = msgspec.field(default_factory=dict)
    ratios: tuple[Ratio, ...] = ()
    kinds: tuple[Category, ...] = ()
    kind_loss: list[list[float]] = msgspec.field(default_factory=lambda: [[]])
    thresholds: tuple[Threshold, ...] = ()
    images: list[StoredImage]
    loose: StoredTable | None
    test: StoredTable | None
    study_check: StoredCheck | None = None
    change_check: StoredCheck | None = None
    model: StoredModel | None
    kept: StoredKept | None = None
    fitted_without: tuple[int, ...] = ()

"""The `.bbrush` file: one zip of versioned JSON and arrays. docs/project-file.md describes it."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.version import __version__
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import Channels
from bayesbrush.data.ids import ADDED_ACTION_IDS, CLASS_IDS, REJECT, SOMETHING_ELSE
from bayesbrush.data.samples import Samples
from bayesbrush.io.files import atomic_write, reading
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.io.project.project_images import open_project_images
from bayesbrush.io.project.stored_model import StoredModel, are_sound_channels, restore_model, store_model
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.fitted import Model
from bayesbrush.model.settings import Settings
from bayesbrush.project.document import SKIPPED, UNANSWERED, Category, Display, MapCheck, Project, ProjectImage
from bayesbrush.project.labels import Labels
from bayesbrush.project.training import Trainer

FORMAT_VERSION = 1
SUFFIX = ".bbrush"
_DOCUMENT = "project.json"


class _Header(msgspec.Struct):
    format_version: Annotated[int, msgspec.Meta(ge=1)]
    written_by: str


class _Check(msgspec.Struct):
    indices: str
    strata: str
    answers: str
    mapped_counts: str
    map_signature: str


class _Image(msgspec.Struct):
    id: int
    path: str
    sha256: str
    size: tuple[int, int]
    plane: dict[str, int]
    pixel_size: PixelSize | None
    indices: str
    class_ids: str
    values: str
    filled: str
    check: _Check | None


class _Table(msgspec.Struct):
    values: str
    class_ids: str


class _Document(_Header):
    layout: Channels | None
    classes: tuple[Category, ...]
    added_actions: tuple[Category, ...]
    loss: list[list[float]]
    settings: Settings
    display: Display
    usual_pixel_size: PixelSize | None
    images: list[_Image]
    loose: _Table | None
    test: _Table | None
    model: StoredModel | None


@dataclass(frozen=True)
class OpenedProject:
    project: Project
    model: Model | None  # None if it was saved with nothing to fit, or before its fit had finished

    def trainer(self) -> Trainer:
        return Trainer(self.project, self.model)

    def require_model(self) -> Model:
        return self.model or self.trainer().model(self.project, open_project_images(self.project))


def write_project(path: Path, project: Project, model: Model | None) -> None:
    if model and not _is_of(project, model):
        model = None  # it would make the file unreadable; without it, opening fits again
    with atomic_write(path) as file:
        archive = ArchiveWriter(file)

        def stored_check(check: MapCheck) -> _Check:
            indices, strata, answers = map(archive.add, (check.indices, check.strata, check.answers))
            return _Check(indices, strata, answers, archive.add(check.mapped_counts), check.map_signature)

        def image(entry: ProjectImage) -> _Image:
            labels = entry.labels
            return _Image(
                entry.id,
                # JSON cannot hold a name that is not Unicode. Such an image is found again by its content.
                _relative(entry.path, path).encode(errors="replace").decode(),
                entry.digest,
                entry.size,
                entry.plane,
                _usable(entry.pixel_size),
                archive.add(labels.indices),
                archive.add(labels.class_ids),
                archive.add(labels.values),
                archive.add(labels.filled),
                stored_check(entry.check) if entry.check else None,
            )

        def table(samples: Samples | None) -> _Table | None:
            return _Table(archive.add(samples.values), archive.add(samples.class_ids)) if samples else None

        with archive.zip:
            document = _Document(
                FORMAT_VERSION,
                f"BayesBrush {__version__}",
                project.channels,
                project.classes,
                project.added_actions,
                project.loss.costs.tolist(),
                project.settings,
                project.display,
                _usable(project.usual_pixel_size),
                list(map(image, project.images)),
                table(project.loose),
                table(project.test),
                store_model(model, archive) if model else None,
            )
            archive.zip.writestr(_DOCUMENT, msgspec.json.format(msgspec.json.encode(document), indent=1))


def read_project(path: Path) -> OpenedProject:
    with reading(path, "a BayesBrush project"), path.open("rb") as file:
        archive = ArchiveReader(file)
        text = archive.read(_DOCUMENT)
        header = msgspec.json.decode(text, type=_Header)
        if header.format_version > FORMAT_VERSION:
            raise BayesBrushError(
                f"{path.name} was saved by a newer version of BayesBrush (format {header.format_version}; "
                f"this one reads up to {FORMAT_VERSION}), so update BayesBrush to open it."
            )
        try:
            return _restored(msgspec.json.decode(text, type=_Document), archive, path.resolve().parent)
        except BayesBrushError as error:
            raise ValueError(str(error)) from error


def _restored(document: _Document, archive: ArchiveReader, folder: Path) -> OpenedProject:
    class_ids, action_ids = ([entry.id for entry in group] for group in (document.classes, document.added_actions))
    channel_count = len(document.layout.names) if document.layout else -1

    def image(stored: _Image) -> ProjectImage:
        indices = archive.array(stored.indices, (None,), "i")
        labels = Labels(
            indices,
            archive.array(stored.class_ids, indices.shape, "u"),
            archive.array(stored.values, (len(indices), channel_count), "uif"),
            archive.array(stored.filled, indices.shape, "b"),
        )
        area = stored.size[0] * stored.size[1]
        _require(0 <= stored.id < 2**31 and area < 2**62, "images")
        _require(min(stored.size) > 0 and (np.diff(indices, prepend=-1, append=area) > 0).all(), "strokes")
        _require(np.isin(labels.class_ids, class_ids).all(), "strokes")
        check = None
        if found := stored.check:
            points = archive.array(found.indices, (None,), "i")
            strata, answers = (archive.array(name, points.shape, "u") for name in (found.strata, found.answers))
            check = MapCheck(
                points, strata, answers, archive.array(found.mapped_counts, (256,), "i"), found.map_signature
            )
            _require(((points >= 0) & (points < area)).all() and check.mapped_counts.min() >= 0, "checks")
            _require(np.isin(answers, [*class_ids, UNANSWERED, SKIPPED]).all() and (strata <= REJECT).all(), "checks")
        place = Path(os.path.normpath(folder / stored.path))
        return ProjectImage(
            stored.id, place, stored.sha256, stored.size, labels, stored.plane, _usable(stored.pixel_size), check
        )

    def table(stored: _Table | None) -> Samples | None:
        if stored is None:
            return None
        values = archive.array(stored.values, (None, channel_count))
        ids = archive.array(stored.class_ids, (len(values),), "u")
        _require(np.isin(ids, class_ids).all(), "samples")
        return Samples.without_position(values, ids)

    _require(set(class_ids) <= set(CLASS_IDS) and set(action_ids) <= set(ADDED_ACTION_IDS), "classes")
    _require(len({stored.id for stored in document.images}) == len(document.images), "images")
    _require(document.layout is None or are_sound_channels(document.layout), "channels")
    display, bands = document.display, document.display.bands or (0,)
    _require(display.gamma > 0 and 0 <= (display.clip or 0) < 50, "display settings")
    _require(len(bands) in (1, 3) and min(bands) >= 0, "display settings")
    columns = [*class_ids, SOMETHING_ELSE] if document.settings.something_else else class_ids
    project = Project(
        document.layout,
        document.classes,
        document.added_actions,
        LossMatrix(columns, document.loss, [*class_ids, *action_ids, REJECT]),
        document.settings,
        tuple(map(image, document.images)),
        table(document.loose),
        table(document.test),
        display,
        _usable(document.usual_pixel_size),
    )
    model = restore_model(document.model, archive) if document.model else None
    _require(model is None or _is_of(project, model), "fitted classes")
    return OpenedProject(project, model)


def _is_of(project: Project, model: Model) -> bool:
    channel_count = len(project.channels.names) if project.channels else 0
    sampled = np.flatnonzero(project.sample_counts).tolist()
    return list(model.class_ids) == sampled and len(model.space.pixel.channels.names) == channel_count


def _usable(size: PixelSize | None) -> PixelSize | None:
    """Image files can claim a size of zero or NaN, which is no reason to refuse a project."""
    return size if size and 0 < size.width < math.inf and 0 < size.height < math.inf else None


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"its {part} are damaged")


def _relative(image: Path, project_file: Path) -> str:
    place = image.parent.resolve() / image.name
    try:
        return Path(os.path.relpath(place, project_file.resolve().parent)).as_posix()
    except ValueError:  # on another Windows drive
        return place.as_posix()

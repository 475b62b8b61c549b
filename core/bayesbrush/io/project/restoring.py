"""From a file's document and arrays to a project. Whatever does not hold together is refused here, not later."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush.data.calibration import parse_area_unit
from bayesbrush.data.ids import ADDED_ACTION_IDS, CLASS_IDS, REJECT, SOMETHING_ELSE
from bayesbrush.data.image import ArrayImage, Image
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.io.project import stored_document as stored
from bayesbrush.io.project.archive import ArchiveReader
from bayesbrush.io.project.stored_features import are_sound_channels
from bayesbrush.io.project.storing import usable
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck, Place, Project, ProjectImage
from bayesbrush.project.labels import Labels


def restore_project(document: stored.Document, archive: ArchiveReader, folder: Path) -> Project:
    parts = _Parts(document, archive, folder)
    class_ids, action_ids = parts.class_ids, [action.id for action in document.added_actions]
    _require(set(class_ids) <= set(CLASS_IDS) and set(action_ids) <= set(ADDED_ACTION_IDS), "classes")
    _require(set(document.objects.class_ids) <= set(class_ids), "counted classes")
    _require(len({image.id for image in document.images}) == len(document.images), "images")
    _require(document.layout is None or are_sound_channels(document.layout), "channels")
    _require(all(check is None or check.places for check in (document.study_check, document.change_check)), "checks")
    _require({term.class_id for ratio in document.ratios for term in ratio.terms} <= set(class_ids), "ratios")
    _require(document.map_regions is None or set(document.map_regions.holding) <= set(class_ids), "pieces")
    kind_ids = [kind.id for kind in document.kinds]
    labels = (label for image in document.images for label in image.kind_labels)
    _require(
        {*(each.kind_id for each in document.thresholds), *(each.kind_id for each in labels)} <= set(kind_ids), "kinds"
    )
    columns = [*class_ids, SOMETHING_ELSE] if document.settings.something_else else class_ids
    return Project(
        channels=document.layout,
        classes=document.classes,
        added_actions=document.added_actions,
        loss=LossMatrix(columns, document.loss, [*class_ids, *action_ids, REJECT]),
        settings=document.settings,
        images=tuple(map(parts.image, document.images)),
        loose=parts.table(document.loose),
        test=parts.table(document.test, may_have_places=True),
        display=document.display,
        usual_pixel_size=usable(document.usual_pixel_size),
        misstated_pixel_size=usable(document.misstated_pixel_size),
        reading=parts.reading(document.reading),
        area_unit=None if document.area_unit is None else parse_area_unit(document.area_unit),
        objects=document.objects,
        map_regions=document.map_regions,
        study_check=parts.check(document.study_check, None),
        change_check=parts.check(document.change_check, None),
        typical_objects=document.typical_objects,
        ratios=document.ratios,
        kinds=document.kinds,
        kind_loss=LossMatrix(kind_ids, document.kind_loss, [*kind_ids, REJECT]),
        thresholds=document.thresholds,
    )


class _Parts:
    def __init__(self, document: stored.Document, archive: ArchiveReader, folder: Path) -> None:
        self._archive, self._folder = archive, folder
        self.class_ids = [category.id for category in document.classes]
        self._channel_count = len(document.layout.names) if document.layout else -1

    def image(self, image: stored.StoredImage) -> ProjectImage:
        _require(0 <= image.id < 2**31, "images")
        return ProjectImage(
            id=image.id,
            path=Path(image.path) if image.embedded else self._path(image.path),
            digest=image.sha256,
            size=image.size,
            labels=self._labels(image.strokes, image.size),
            touch_ups=(image.touch_ups and self._labels(image.touch_ups, image.size)) or None,
            plane=image.plane,
            pixel_size=usable(image.pixel_size),
            check=self.check(image.check, image.size),
            reading=self.reading(image.reading),
            pixel_digest=image.pixels_sha256,
            regions=image.regions,
            object_edits=image.object_edits,
            piece_edits=image.piece_edits,
            kind_labels=image.kind_labels,
            embedded=self._pixels(image.embedded, image.size) if image.embedded else None,
        )

    def check(self, check: stored.StoredCheck | None, size: tuple[int, int] | None) -> MapCheck | None:
        """Of one image of this `size`, or with None, of the places that it lists."""
        if check is None:
            return None
        points = self._archive.array(check.indices, (None,), "i")
        strata, answers = (self._archive.array(name, points.shape, "u") for name in (check.strata, check.answers))
        counts = self._archive.array(check.mapped_counts, (256,), "i")
        places = tuple(
            Place(self._path(at.path), at.size, at.plane, self.reading(at.reading), at.georeference, at.row)
            for at in check.places
        )
        members, areas = None, np.array([_area(size)] if size else [_area(place.size) for place in places])
        if size is None:
            members = self._archive.array(check.members or "", points.shape, "i")
            _require(((members >= 0) & (members < len(places))).all(), "checks")
            areas = areas[members]
        _require(((points >= 0) & (points < areas)).all() and counts.min() >= 0, "checks")
        _require(np.isin(answers, [*self.class_ids, UNANSWERED, SKIPPED]).all() and (strata <= REJECT).all(), "checks")
        groups = group_counts = None
        if check.groups:
            groups = self._archive.array(check.groups, points.shape, "i")
            group_counts = self._archive.array(check.group_counts or "", (len(check.group_keys) or 256, 256), "i")
            _require(((groups >= 0) & (groups < len(group_counts))).all() and group_counts.min() >= 0, "checks")
        return MapCheck(
            points,
            strata,
            answers,
            counts,
            check.map_signature,
            places=() if size else places,
            members=members,
            pixel_size=usable(check.pixel_size),
            scope=check.scope,
            regions_signature=check.regions_signature,
            of_stack=check.of_stack,
            run_signature=check.run_signature,
            run_choices=check.run_choices,
            blind=check.blind,
            groups=groups,
            group_counts=group_counts,
            group_keys=check.group_keys,
        )

    def reading(self, reading: Reading) -> Reading:
        if not (reading.mask and reading.mask.file.startswith(stored.FROM_PROJECT)):
            return reading
        return reading.with_mask_file(self._path(reading.mask.file.removeprefix(stored.FROM_PROJECT)).as_posix())

    def table(self, table: stored.StoredTable | None, may_have_places: bool = False) -> Samples | None:
        if table is None:
            return None
        values = self._archive.array(table.values, (None, self._channel_count))
        class_ids = self._archive.array(table.class_ids, (len(values),), "u")
        _require(np.isin(class_ids, self.class_ids).all(), "samples")
        samples = Samples.without_position(values, class_ids)
        if table.places is None or not may_have_places:
            return samples
        image_ids, x, y = self._archive.array(table.places, (3, len(values)), "i").astype(np.int64)
        return replace(samples, image_ids=image_ids, x=x, y=y)

    def _labels(self, labels: stored.StoredLabels, size: tuple[int, int]) -> Labels:
        indices = self._archive.array(labels.indices, (None,), "i")
        class_ids = self._archive.array(labels.class_ids, indices.shape, "u")
        _require((np.diff(indices, prepend=-1, append=_area(size)) > 0).all(), "strokes")
        _require(np.isin(class_ids, self.class_ids).all(), "strokes")
        values = self._archive.array(labels.values, (len(indices), self._channel_count), "uif")
        return Labels(
            indices, class_ids, values, self._archive.array(labels.filled, indices.shape, "b"), labels.fingerprint
        )

    def _pixels(self, pixels: stored.StoredPixels, size: tuple[int, int]) -> Image:
        valid = None if pixels.valid is None else self._archive.array(pixels.valid, size, "b")
        return ArrayImage(self._archive.array(pixels.values, (*size, self._channel_count), "uif"), valid)

    def _path(self, relative: str) -> Path:
        return Path(os.path.normpath(self._folder / relative))


def _area(size: tuple[int, int]) -> int:
    _require(min(size) > 0 and size[0] * size[1] < 2**62, "images")
    return size[0] * size[1]


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"its {part} are damaged")

"""From a project to the document and arrays of its file."""

import math
import os
from pathlib import Path

import numpy as np

from bayesbrush._util.version import __version__
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.io.project import stored_document as stored
from bayesbrush.io.project.archive import ArchiveWriter
from bayesbrush.project.document import MapCheck, Project, ProjectImage
from bayesbrush.project.labels import Labels


def store_project(project: Project, archive: ArchiveWriter, folder: Path) -> stored.Document:
    """All but the fit. Paths are stored relative to `folder`."""
    return stored.Document(
        format_version=stored.FORMAT_VERSION,
        written_by=f"BayesBrush {__version__}",
        layout=project.channels,
        classes=project.classes,
        added_actions=project.added_actions,
        loss=project.loss.costs.tolist(),
        settings=project.settings,
        display=project.display,
        reading=_reading(project.reading, folder),
        usual_pixel_size=usable(project.usual_pixel_size),
        misstated_pixel_size=usable(project.misstated_pixel_size),
        area_unit=project.area_unit,
        objects=project.objects,
        map_regions=project.map_regions,
        typical_objects=project.typical_objects,
        ratios=project.ratios,
        kinds=project.kinds,
        kind_loss=project.kind_loss.costs.tolist(),
        thresholds=project.thresholds,
        images=[_image(entry, archive, folder) for entry in project.images],
        loose=_table(project.loose, archive),
        test=_table(project.test, archive),
        study_check=_check(project.study_check, archive, folder),
        change_check=_check(project.change_check, archive, folder),
        model=None,
    )


def usable(size: PixelSize | None) -> PixelSize | None:
    """Image files can claim a size of zero or NaN, which is no reason to refuse a project."""
    return size if size and 0 < size.width < math.inf and 0 < size.height < math.inf else None


def relative_path(path: Path, folder: Path) -> str:
    """From a resolved folder, with forward slashes. A link keeps its own name."""
    place = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(place, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return place.as_posix()


def _path(path: Path, folder: Path) -> str:
    # JSON cannot hold a name that is not Unicode. Such an image is found again by its content.
    return relative_path(path, folder).encode(errors="replace").decode()


def _reading(reading: Reading, folder: Path) -> Reading:
    shared = reading.shared_mask
    return reading.with_mask_file(stored.FROM_PROJECT + _path(shared, folder)) if shared else reading


def _image(entry: ProjectImage, archive: ArchiveWriter, folder: Path) -> stored.StoredImage:
    return stored.StoredImage(
        id=entry.id,
        path=_path(folder / entry.path.name if entry.embedded else entry.path, folder),
        sha256=entry.digest,
        pixels_sha256=entry.pixel_digest,
        size=entry.size,
        plane=entry.plane,
        reading=_reading(entry.reading, folder),
        pixel_size=usable(entry.pixel_size),
        strokes=_labels(entry.labels, archive),
        touch_ups=_labels(entry.touch_ups, archive) if entry.touch_ups else None,
        check=_check(entry.check, archive, folder),
        regions=entry.regions,
        object_edits=entry.object_edits,
        piece_edits=entry.piece_edits,
        kind_labels=entry.kind_labels,
        embedded=_pixels(entry.embedded, archive) if entry.embedded else None,
    )


def _labels(labels: Labels, archive: ArchiveWriter) -> stored.StoredLabels:
    indices, class_ids, values, filled = map(
        archive.add, (labels.indices, labels.class_ids, labels.values, labels.filled)
    )
    return stored.StoredLabels(indices, class_ids, values, filled, labels.fingerprint)


def _pixels(image: Image, archive: ArchiveWriter) -> stored.StoredPixels:
    pixels, valid = image.read(image.bounds)
    if valid is None:
        return stored.StoredPixels(archive.add(pixels), None)
    return stored.StoredPixels(archive.add(np.where(valid[..., None], pixels, 0)), archive.add(valid))


def _check(check: MapCheck | None, archive: ArchiveWriter, folder: Path) -> stored.StoredCheck | None:
    if check is None:
        return None
    places = [
        stored.StoredPlace(
            path=_path(place.path, folder),
            size=place.size,
            plane=place.plane,
            reading=_reading(place.reading, folder),
            georeference=place.georeference,
            row=place.row,
        )
        for place in check.places
    ]
    return stored.StoredCheck(
        indices=archive.add(check.indices),
        strata=archive.add(check.strata),
        answers=archive.add(check.answers),
        mapped_counts=archive.add(check.mapped_counts),
        map_signature=check.map_signature,
        places=places,
        members=None if check.members is None else archive.add(check.members),
        pixel_size=usable(check.pixel_size),
        scope=check.scope,
        regions_signature=check.regions_signature,
        of_stack=check.of_stack,
        run_signature=check.run_signature,
        run_choices=check.run_choices,
        blind=check.blind,
        groups=None if check.groups is None else archive.add(check.groups),
        group_counts=None if check.group_counts is None else archive.add(check.group_counts),
        group_keys=check.group_keys,
    )


def _table(samples: Samples | None, archive: ArchiveWriter) -> stored.StoredTable | None:
    if not samples:
        return None
    places = archive.add(np.array([samples.image_ids, samples.x, samples.y])) if samples.positioned.any() else None
    return stored.StoredTable(archive.add(samples.values), archive.add(samples.class_ids), places)

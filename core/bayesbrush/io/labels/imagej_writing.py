"""Writing regions as ImageJ's ROIs."""

import math
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.io.files import atomic_write
from bayesbrush.io.labels.imagej import CLOSE, LINE_TO, MOVE_TO
from bayesbrush.io.labels.outlines import polygons_of, valid_area
from bayesbrush.io.labels.placing import upright_to_stored
from bayesbrush.project.regions import Region

_LOWEST, _HIGHEST = -5000, 60535  # the coordinates that a ROI file can hold


def write_rois(path: Path, regions: list[Region], image: Image) -> None:
    """A ROI set, or one region as a `.roi`."""
    rois = [_roi(region, image) for region in regions]
    if path.suffix.lower() == ".roi" and len(rois) != 1:
        raise BayesBrushError(f"{path.name} can hold one region, so save these as a ROI set, ending in .zip.")
    with atomic_write(path) as file:
        if path.suffix.lower() == ".roi":
            file.write(rois[0].tobytes())
            return
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            # The ROI Manager shows these file names.
            taken: set[str] = set()
            for roi in rois:
                name = re.sub(r"[/\\:]", "_", roi.name)
                while name in taken:
                    name += "-1"
                taken.add(name)
                archive.writestr(f"{name}.roi", roi.tobytes())


def _roi(region: Region, image: Image) -> Any:
    polygons = polygons_of(valid_area(region.polygons))
    rings = [upright_to_stored(ring[:-1], image) for polygon in polygons for ring in polygon]
    (left, top), (right, bottom) = np.concatenate(rings).min(axis=0), np.concatenate(rings).max(axis=0)
    if min(left, top) < _LOWEST or max(right, bottom) > _HIGHEST:
        raise BayesBrushError(f"ImageJ's ROIs end at {_HIGHEST:,} pixels, so save “{region.name}” as GeoJSON.")
    if region.shape == "polygon" and len(rings) == 1:
        roi = replace(ImagejRoi.frompoints(rings[0].astype(float)), roitype=ROI_TYPE.POLYGON)
    else:
        kind = ROI_TYPE.OVAL if region.shape == "ellipse" else ROI_TYPE.RECT
        roi = ImagejRoi(roitype=kind, left=math.floor(left), top=math.floor(top))
        roi.right, roi.bottom = math.ceil(right), math.ceil(bottom)
        if region.shape == "polygon":
            roi.multi_coordinates = np.concatenate([_path(ring) for ring in rings])
            roi.shape_roi_size = len(roi.multi_coordinates)
        elif (left, top, right, bottom) != (roi.left, roi.top, roi.right, roi.bottom):
            roi.options = ROI_OPTIONS.SUB_PIXEL_RESOLUTION
            roi.xd, roi.yd, roi.widthd, roi.heightd = left, top, right - left, bottom - top
    # roifile counts a name in characters and ImageJ in 16-bit units, so those that take two are replaced.
    roi.name = re.sub("[\U00010000-\U0010ffff]", "\ufffd", region.name)
    roi.properties = {"excluded": True} if region.excluded else {}
    return roi


def _path(ring: Array) -> Array:
    steps = np.column_stack([np.r_[MOVE_TO, np.full(len(ring) - 1, LINE_TO)], ring])
    return np.append(steps.ravel(), CLOSE).astype(np.float32)

"""Generated volumes of faint blobs in noise, with strokes on three planes."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from bayesbrush.analysis import Analysis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Metadata
from bayesbrush.data.stacks import array_stack
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels
from bayesbrush.project.marks import Marks


def blobs(shape=(48, 96, 96), noise=1.5, spacing=1, size=4, seed=0):
    """(Z, H, W) float32 values and class ids. Blobs are brighter by 1, and planes are `spacing` pixels apart."""
    rng = np.random.default_rng(seed)
    field = rng.standard_normal((shape[0] * spacing, *shape[1:]), np.float32)
    field = ndimage.gaussian_filter(field, size, mode="wrap")[::spacing]
    truth = 1 + (field > np.quantile(field, 0.8)).astype(np.uint8)
    return (10 + truth + noise * rng.standard_normal(shape)).astype(np.float32), truth


def strokes(truth):
    """Lines on three planes, which keep a pixel away from the edges."""
    labels = np.zeros_like(truth)
    for z in np.array([1, 2, 3]) * len(truth) // 4:
        inside = ndimage.minimum_filter(truth[z], 3) == ndimage.maximum_filter(truth[z], 3)
        labels[z, 6::12] = (truth[z] * inside)[6::12]
    return labels


def stack_of(values, spacing=1, axes="Z"):
    size = PixelSize(0.5, 0.5, "µm", 0.5 * spacing) if spacing else None
    return array_stack(values, axes, metadata=Metadata(pixel_size=size))


def painted_stack(stack, labels, **settings):
    """An analysis of a stack with one axis, and its (planes, H, W) labels."""
    (axis,) = stack.metadata.plane_axes
    project = edits.ensure_classes(Project(), np.unique(labels[labels > 0]).tolist())
    for index in np.flatnonzero(labels.any(axis=(1, 2))).tolist():
        plane = stack.at_plane({axis: index})
        project = edits.add_image(project, plane, Path("stack"))
        project = edits.paint(project, project.images[-1].id, Labels.from_map(plane, labels[index]))
    return Analysis(edits.set_keywords(project, settings))


def mapped(analysis, stack):
    """(planes, H, W) actions."""
    (volume, *later) = analysis.mapper().survey_stack(stack, Marks())
    return np.stack([survey.class_map.read(stack.bounds) for each in (volume, *later) for survey in each.planes])


def miou(found, truth):
    return np.mean(
        [((found == k) & (truth == k)).sum() / ((found == k) | (truth == k)).sum() for k in np.unique(truth)]
    )

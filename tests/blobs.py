"""Generated maps of objects, and the objects found in them."""

import numpy as np

from bayesbrush.data.image import ArrayImage
from bayesbrush.measure.objects.segmentation import segment
from bayesbrush.measure.objects.table import Objects
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.objects import ObjectSettings

BACKGROUND, BLOB = 1, 2


def balls(shape, centres, radius, spacing=1):
    """A class map of discs or balls. Centres and radius are in the units of `spacing`."""
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    inside = np.any([((places - centre) ** 2).sum(axis=-1) <= radius**2 for centre in centres], axis=0)
    return np.where(inside, BLOB, BACKGROUND).astype(np.uint8)


def find(actions, pixels=None, posteriors=None, size=None, edits=(), tile=None, regions=None, **choices):
    """The objects of an (H, W) or (D, H, W) map. `pixels` adds an axis of channels, and defaults to the map."""
    planes = actions.reshape(-1, *actions.shape[-2:])
    pixels = (planes if pixels is None else pixels).reshape(*planes.shape, -1)
    posteriors = np.ones(planes.shape) if posteriors is None else posteriors.reshape(planes.shape)
    settings = ObjectSettings(**{"class_ids": (BLOB,), **choices})
    maps = [ClassMap.of(*pair) for pair in zip(planes, posteriors, strict=True)]
    return Objects(
        segment(maps, [ArrayImage(plane) for plane in pixels], settings, size, tile), settings, edits, regions
    )


def numbered(objects):
    bounds = objects.stack.bounds
    planes = np.stack([objects.read(bounds.box, plane) for plane in bounds.planes])
    return planes if objects.stack.deep else planes[0]

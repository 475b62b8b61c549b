"""Finding what was painted on an image by the image's content, so that a file and its array give the same map."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush.data.image import Image, Plane
from bayesbrush.data.painting import HandWork, Painting
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.labels import Labels

_WITNESSES = 24


@dataclass(frozen=True, eq=False)
class _Painted:
    """One layer of one image, without most of its values, so that it is light enough to send to another machine."""

    painting: Painting
    is_touch_up: bool
    size: tuple[int, int]
    plane: Plane
    witnesses: Labels  # a few of its pixels, with the image's fingerprint

    @classmethod
    def of(cls, entry: ProjectImage, labels: Labels) -> "_Painted":
        painting = Painting(labels.indices, labels.class_ids, entry.size[1])
        witnesses = labels[np.arange(0, len(labels), -(-len(labels) // _WITNESSES))]
        return cls(painting, labels is entry.touch_ups, entry.size, entry.plane, witnesses)

    def lies_on(self, image: Image) -> bool:
        """A large image's fingerprint is of a sample, so the values under the paint must agree too."""
        witnesses = self.witnesses
        return (
            self.size == image.shape[:2]
            and all(self.plane.get(axis, index) == index for axis, index in image.plane.items())
            and (not witnesses.fingerprint or witnesses.fingerprint == image.fingerprint)
            and np.array_equal(image.values_at(witnesses.indices)[0], witnesses.values)
        )

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256(repr((self.is_touch_up, self.plane)).encode())
        digest.update(self.painting.indices.astype("<i8").tobytes() + self.painting.class_ids.tobytes())
        return digest.digest()


class PaintedImages:
    def __init__(self, project: Project, with_strokes: bool) -> None:
        """Strokes are left out for a model that does not obey them."""
        layers = ((e, labels) for e in project.images for labels in (e.labels if with_strokes else None, e.touch_ups))
        self._layers = [_Painted.of(entry, labels) for entry, labels in layers if labels]

    def on(self, image: Image) -> HandWork:
        found = [layer for layer in self._layers if layer.lies_on(image)]
        strokes, touch_ups = ([one.painting for one in found if one.is_touch_up == kind] for kind in (False, True))
        return HandWork(_merged(strokes), _merged(touch_ups))

    def digest(self, fingerprints: Collection[str]) -> str:
        """It changes with anything painted on the images that have these fingerprints."""
        wanted = {"", *fingerprints}
        digests = sorted(layer.digest for layer in self._layers if layer.witnesses.fingerprint in wanted)
        return hashlib.sha256(b"".join(digests)).hexdigest()[:24] if digests else ""


def _merged(paintings: list[Painting]) -> Painting | None:
    """Where a project holds one image twice, what was painted on the later wins."""
    if len(paintings) < 2:
        return next(iter(paintings), None)
    indices, firsts = np.unique(np.concatenate([one.indices for one in paintings[::-1]]), return_index=True)
    return Painting(indices, np.concatenate([one.class_ids for one in paintings[::-1]])[firsts], paintings[0].width)

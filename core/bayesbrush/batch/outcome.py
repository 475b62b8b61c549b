"""What a run keeps of each file: enough to write every table again without the images."""

from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.reading import Reading
from bayesbrush.evaluation.review import Review
from bayesbrush.io.files import file_stamp
from bayesbrush.project.document import Category
from bayesbrush.project.regions import MapRegions, Region


class Tally(msgspec.Struct, omit_defaults=True):
    """The pixels of some part of a map. Each dict is by action id."""

    name: str
    pixels: dict[int, int]
    ground: dict[int, float] = {}  # the pixels weighted by their area on the ground, where that varies
    objects: dict[int, int] = {}  # for the classes that are counted

    @classmethod
    def of(cls, name: str, counts: Array, weighted: Array, objects: dict[int, int] | None = None) -> Self:
        pixels, ground = ({key: row[key].item() for key in np.flatnonzero(row).tolist()} for row in (counts, weighted))
        return cls(name, pixels, {} if ground == pixels else ground, objects or {})

    @property
    def counts(self) -> Array:
        """(256,)."""
        return np.bincount(np.array(list(self.pixels), int), list(self.pixels.values()), 256).astype(np.int64)

    @property
    def weighted(self) -> Array:
        """(256,)."""
        return np.bincount(list(self.ground), list(self.ground.values()), 256) if self.ground else self.counts


class PlaneResult(msgspec.Struct, omit_defaults=True):
    plane: dict[str, int]
    whole: Tally  # less any excluded regions
    inside: Tally  # all the regions together
    regions: list[Tally] = []
    channel_sums: dict[int, list[float]] = {}  # inside, by action id


class ImageResult(msgspec.Struct, omit_defaults=True):
    """A row of the summary: an image, one plane of a stack, or a whole stack."""

    label: str  # such as "Z3 T1" for one plane
    planes: list[PlaneResult]
    map_file: str
    preview_file: str
    review: Review
    scope: str  # what `inside` covers, in words
    notes: tuple[str, ...] = ()
    objects: dict[int, int] = {}
    object_files: list[str] = []  # its parts of objects.csv
    volumes: list[Tally] = []  # of a whole stack, at each time
    volume_regions: list[list[Tally]] = []  # at each time, the drawn regions through all its planes, if it has several


class Outcome(msgspec.Struct, omit_defaults=True):
    images: list[ImageResult] = []
    size: tuple[int, int] = (0, 0)
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    channel_names: tuple[str, ...] = ()
    reading: Reading = Reading()
    regions: tuple[Region, ...] = ()
    map_regions: MapRegions | None = None
    classes: tuple[Category, ...] = ()  # with `map_regions`, to say which were background
    sieve: str = ""  # in words, if the map was sieved
    files_read: dict[str, tuple[int, int]] = {}  # every file that was read, relative to it, with its stamp
    fingerprints: tuple[str, ...] = ()  # of its planes
    hand_work: str = ""  # a digest of the strokes and touch-ups on them
    notes: tuple[str, ...] = ()
    problem: str = ""

    def has_changed(self, image: Path) -> bool:
        """Whether any file that the image was read from is no longer as it was."""
        try:
            return any(file_stamp(image.parent / name) != stamp for name, stamp in self.files_read.items())
        except OSError:
            return True

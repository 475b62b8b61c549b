"""Which images a set of files holds, so that a batch classifies each once and accounts for every file."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.reading import Reading
from bayesbrush.io import files
from bayesbrush.io.geo.formats import GDAL_SUFFIXES, gdal_driver
from bayesbrush.io.geo.patterns import scene_of
from bayesbrush.io.geo.products import product_of
from bayesbrush.io.geo.quality import quality_rule
from bayesbrush.io.geo.scene import scene_files
from bayesbrush.io.geo.vrt import vrt_sources
from bayesbrush.io.images.formats import OWN_SUFFIXES, foreign_image, format_of, is_zarr
from bayesbrush.io.images.ome import OmeSet
from bayesbrush.io.images.opening import series_names

_SIDECAR_SUFFIXES = (".msk", ".ovr", ".aux", ".rrd")


@dataclass(frozen=True)
class Source:
    """One image to classify, with all its planes."""

    path: Path
    series: int | None = None  # set where the file's data set has several
    series_name: str = ""
    label: str = ""  # such as "S2", where the same file gives other sources too

    def reading(self, chosen: Reading) -> Reading:
        """How to open it."""
        return replace(chosen, series=self.series or chosen.series)


class PassedOver(NamedTuple):
    path: Path
    reason: str  # follows "FILE is", as in "part of a.ome.tif"
    is_image: bool = False  # whether it is an image that goes unclassified, which the user must be told of


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)


def is_one_image(folder: Path) -> bool:
    """Whether a folder is to be listed as a file is, and not searched."""
    return is_zarr(folder)


def list_images(paths: Iterable[Path], reading: Reading, named: Collection[Path] = ()) -> Listing:
    """Sort files by their content. Only headers are read.

    A file that looks like an image but cannot be read is a source, so that it fails in its turn with its cause. So is
    any of the `named` files, those that the user gave one by one, unless it is part of another source.
    """
    found = dict.fromkeys(paths)
    lister, wholes = _Lister(reading, set(named)), _wholes(found, reading, set(named))
    # A scene is opened by its first file, even if only another of them was given.
    found |= dict.fromkeys([wholes[path] for path in found if path in wholes])
    for path in found:
        checkpoint()
        if path in wholes:
            lister.pass_over(path, f"part of {wholes[path].name}")
            continue
        try:
            with files.reading(path, "an image"):
                lister.add(path)
        except BayesBrushError:
            lister.listing.sources.append(Source(path))
    return lister.listing


def _wholes(paths: Collection[Path], reading: Reading, named: set[Path]) -> dict[Path, Path]:
    """For each band file, header, mask or source of a VRT, the file that opens the image that it is part of."""
    wholes: dict[Path, Path] = {}
    for path in paths:
        checkpoint()
        suffix = path.suffix.lower()
        # A file that cannot be read fails later, with its cause.
        with suppress(BayesBrushError), files.reading(path, "an image"):
            if path.is_file() and (reading.bands or reading.mask or suffix == ".hdr"):
                first, *parts = scene_files(path, reading) or (path,)
                wholes |= {part: first for part in parts if part != first}
            if path.is_file() and suffix == ".vrt":
                sources = {source.resolve() for source in vrt_sources(path)}
                beside = (path.parent / os.path.relpath(source, path.parent.resolve()) for source in sources)
                wholes |= {source: path for source in beside if source not in named}
    # A product also holds previews, other resolutions and quality bands, which are no scenes of their own.
    firsts = set(wholes.values()) if reading.bands else set()
    products = {product_of(first): first for first in firsts if scene_of(first, reading.bands)}
    for path in paths:
        is_spare = path not in wholes and path not in firsts and (path not in named or quality_rule(path.stem))
        if is_spare and (product := product_of(path)) and product in products:
            wholes[path] = products[product]
    return wholes


class _Lister:
    def __init__(self, reading: Reading, named: set[Path]) -> None:
        self.listing = Listing()
        self._reading, self._named = reading, named
        self._sets: dict[Path, OmeSet] = {}  # by each of their files, so that the XML is parsed once
        self._listed: dict[tuple[Path, int], Path] = {}  # a series, by its first file and its index, and its source

    def add(self, path: Path) -> None:
        if path in self._sets:
            return self._add_from_set(path, self._sets[path])
        if path.exists() and not (path.is_file() or is_zarr(path)):
            return self.pass_over(path, "not a file")
        if path.suffix.lower() in _SIDECAR_SUFFIXES and path not in self._named:
            return self.pass_over(path, "a mask or an overview of another image")
        kind = format_of(path)
        if kind == "TIFF":
            from bayesbrush.io.images.tiff import tiff_contents

            contents = tiff_contents(path)
            if not isinstance(contents, OmeSet):
                return self._add_series(path, contents)
            self._sets.update({file: contents for members in contents.files for file in members})
            return self._add_from_set(path, contents)
        if kind is not None:
            return self._add_series(path, series_names(path, kind))
        if path in self._named or path.suffix.lower() in (*OWN_SUFFIXES, *GDAL_SUFFIXES) or gdal_driver(path):
            return self._add_series(path, ("",))
        foreign = foreign_image(path)
        return self.pass_over(path, foreign or "not an image", is_image=foreign is not None)

    def _add_series(self, path: Path, names: tuple[str, ...]) -> None:
        if not names and path not in self._named:
            self.pass_over(path, "a file that holds no image")
        elif len(names) <= 1 or self._reading.series:
            self.listing.sources.append(Source(path))
        else:
            self.listing.sources += [Source(path, n, name, f"S{n}") for n, name in enumerate(names, 1)]

    def _add_from_set(self, path: Path, found: OmeSet) -> None:
        held, chosen = found.held_in(path), self._reading.series
        if chosen and chosen > len(found.images):
            return self._add_series(path, ("",))
        if chosen and chosen - 1 not in held and path not in self._named:
            return self.pass_over(path, f"not part of series {chosen}")
        # A file with the set's XML and none of its pixels stands for all of it.
        wanted = [chosen - 1] if chosen else held or list(range(len(found.images)))
        keys = {index: (found.files[index][0], index) for index in wanted}
        new = [index for index in wanted if keys[index] not in self._listed]
        if not new:
            return self.pass_over(path, f"part of {self._listed[keys[wanted[0]]].name}")
        for index in new:
            self._listed[keys[index]] = path
            number = index + 1 if len(found.images) > 1 else None
            label = f"S{index + 1}" if len(wanted) > 1 else ""
            self.listing.sources.append(Source(path, number, found.names[index] if number else "", label))
        return None

    def pass_over(self, path: Path, reason: str, is_image: bool = False) -> None:
        self.listing.passed_over.append(PassedOver(path, reason, is_image))

"""Telling from chosen files, or a folder's, which are the bands of one scene."""

import re
from collections.abc import Sequence
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.io.geo.patterns import band_name, mask_pattern, patterns_of
from bayesbrush.io.geo.resampling import on_grid_of
from bayesbrush.io.images.opening import open_image

_BY_WAVELENGTH = ("coastal", "blue", "green", "red", "rededge", "re", "nir", "swir", "pan", "thermal", "tir", "lwir")
_NUMBERED = re.compile(r"(?:(?:sr|st|toa)_)?(b|band)[ _-]?(\d+)(a?(?:_vcid_\d)?(?:_\d+m)?)")
_NAMED = re.compile(rf"({'|'.join(_BY_WAVELENGTH)})(\d*)")
# The quality bands whose codes their makers fix: fill, cloud, cirrus and shadow.
_QUALITY = {r"qa_pixel": "bits 0-4", r"scl(_\d+m)?": "0,1,3,8-10"}


def recognise_bands(paths: Sequence[Path]) -> tuple[Path, Reading] | None:
    """If the files are one scene's bands: the first of them, and the reading that stacks them in order.

    Landsat's QA_PIXEL or Sentinel-2's SCL among them becomes the mask.
    """
    rules = {
        path: rule
        for path in paths
        for name, rule in _QUALITY.items()
        if re.search(rf"(^|_){name}$", path.stem.lower())
    }
    files = [path for path in dict.fromkeys(paths) if path not in rules]
    if len(files) < 2 or len(rules) > 1:
        return None
    names = {file: band_name(pattern).lower() for file, pattern in zip(files, patterns_of(files), strict=True)}
    order = {file: place for file, name in names.items() if (place := _place_of(name))}
    if len(set(order.values())) < len(files):
        return None
    files.sort(key=order.__getitem__)
    # B1 and B2 are also wells of a plate, so such names count only on a map.
    if not _line_up(files, need_map=any(re.fullmatch(r"b\d+", name) for name in names.values())):
        return None
    if rules:
        ((quality, rule),) = rules.items()
        bands = patterns_of([*files, quality])[:-1]
        return files[0], Reading(bands=bands, mask=Mask(rule, mask_pattern(quality, files[0], bands)))
    return files[0], Reading(bands=patterns_of(files))


def _place_of(name: str) -> tuple[int, str] | None:
    if found := _NUMBERED.fullmatch(name):
        return int(found[2]), found[3].replace("a", "~")  # B8A follows B8
    if found := _NAMED.fullmatch(re.sub(r"[ _-]", "", name)):
        return _BY_WAVELENGTH.index(found[1]), found[2]
    return None


def _line_up(files: Sequence[Path], need_map: bool) -> bool:
    def fits(image: Image) -> bool:
        return image.shape[2] == 1 and not image.stack and not (need_map and image.metadata.georeference is None)

    try:
        first = open_image(files[0])
        for file in files[1:]:
            image = open_image(file)
            if not (fits(first) and fits(image)):
                return False
            coarser, finer = sorted((image, first), key=lambda band: band.bounds.area)
            on_grid_of(coarser, finer, file.name, files[0].name)
    except BayesBrushError:
        return False
    return True

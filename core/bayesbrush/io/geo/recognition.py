"""Telling from chosen files, or a folder's, which are the bands of one scene."""

import re
from collections.abc import Sequence
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.io.geo.patterns import band_name, mask_pattern, patterns_of
from bayesbrush.io.images.opening import open_image

_BY_WAVELENGTH = ("coastal", "blue", "green", "red", "rededge", "re", "nir", "swir", "pan", "thermal", "tir", "lwir")
_NUMBERED = re.compile(r"(?:(?:sr|st|toa)_)?(b|band)[ _-]?(\d+)(a?(?:_vcid_\d)?(?:_\d+m)?)")
_NAMED = re.compile(rf"({'|'.join(_BY_WAVELENGTH)})(\d*)")
# The quality bands whose codes their makers fix: fill, cloud, cirrus and shadow.
_QUALITY = {r"qa_pixel": "bits 0-4", r"scl(_\d+m)?": "0,1,3,8-10", r"c?fmask": "2-4,255"}


def recognise_bands(paths: Sequence[Path]) -> tuple[Path, Reading] | None:
    """If the files are one scene's bands: the first of them, and the reading that stacks them in order.

    Landsat's QA_PIXEL or Fmask, or Sentinel-2's SCL, among them becomes the mask.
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
    bands = patterns_of([*files, *rules])[: len(files)]
    # B1 and B2 are also wells of a plate, so such names count only on a map.
    if not _is_one_scene(files[0], bands, need_map=any(re.fullmatch(r"b\d+", name) for name in names.values())):
        return None
    masks = [Mask(rule, mask_pattern(quality, files[0], bands)) for quality, rule in rules.items()]
    return files[0], Reading(bands=bands, mask=masks[0] if masks else None)


def _place_of(name: str) -> tuple[int, str] | None:
    if found := _NUMBERED.fullmatch(name):
        return int(found[2]), found[3].replace("a", "~")  # B8A follows B8
    if found := _NAMED.fullmatch(re.sub(r"[ _-]", "", name)):
        return _BY_WAVELENGTH.index(found[1]), found[2]
    return None


def _is_one_scene(first: Path, bands: tuple[str, ...], need_map: bool) -> bool:
    try:
        image = open_image(first, reading=Reading(bands=bands))
    except BayesBrushError:
        return False
    return image.shape[2] == len(bands) and not (need_map and image.metadata.georeference is None)

"""Telling from chosen files, or a folder's, which are the bands of one scene."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.data.scale import Scale
from bayesbrush.io.files import reading
from bayesbrush.io.geo.gdal_facts import gdal_facts
from bayesbrush.io.geo.patterns import band_name, mask_pattern, patterns_of
from bayesbrush.io.geo.quality import FMASK_HIDDEN, quality_rank, quality_rule, without_quality
from bayesbrush.io.images.formats import format_of
from bayesbrush.io.images.opening import open_image

_BY_WAVELENGTH = ("coastal", "blue", "green", "red", "rededge", "re", "nir", "swir", "pan", "thermal", "tir", "lwir")
_NUMBERED = re.compile(r"(?:(?:sr|st|toa)_)?(b|band)[ _-]?(\d+)(a?(?:_vcid_\d)?(?:_\d+m)?)")
_NAMED = re.compile(rf"({'|'.join(_BY_WAVELENGTH)})(\d*)")
_FMASK_CODES = 0, 1, 2, 3, 4, 255
# Each band at its finest, less those that see only the atmosphere.
_OF_SENTINEL = re.compile(r"_(B0[2348]_10m|(B0[567]|B8A|B1[12]|SCL)_20m|B0[2-8]|B8A|B1[12])\.jp2$")
_OF_LANDSAT = re.compile(r"L[CETOM]0?\d\w+?_(SR_B[1-7]|(?<!ST_)B[1-7]|QA_PIXEL|BQA|c?Fmask)\.TIF", re.IGNORECASE)
_BAND_ENDING = re.compile(r"[ ._-]?((sr|st|toa)_)?(b|band)[ _-]?\d+a?(_vcid_\d)?(_\d+m)?$")
_FEWEST_BANDS = 5


def recognise_bands(paths: Sequence[Path]) -> tuple[Path, Reading] | None:
    """If the files are one scene's bands: the first of them, and the reading that stacks them in order.

    A quality band among them, such as Landsat's QA_PIXEL or Sentinel-2's SCL, becomes the mask. If they are the bands
    of several scenes, as of two dates, it is the first scene's.
    """
    scenes = by_scene(paths)
    are_alike = len(scenes) > 1 and all(len(files) == len(scenes[0]) for files in scenes)
    return _one_scene(paths) or (_one_scene(scenes[0]) if are_alike else None)


def by_scene(paths: Sequence[Path]) -> list[list[Path]]:
    """Files in groups whose names differ only in the number of a band, or in the name of a quality band."""
    scenes: dict[str, list[Path]] = {}
    for path in paths:
        stem = path.stem.lower()
        scenes.setdefault(without_quality(stem) if quality_rule(path.stem) else _BAND_ENDING.sub("", stem), []).append(
            path
        )
    return list(scenes.values())


def _one_scene(paths: Sequence[Path]) -> tuple[Path, Reading] | None:
    qualities = sorted({path for path in paths if quality_rule(path.stem)}, key=lambda path: quality_rank(path.stem))
    files = [path for path in dict.fromkeys(paths) if path not in qualities]
    if len(files) < 2:
        return None
    names = {file: band_name(pattern).lower() for file, pattern in zip(files, patterns_of(files), strict=True)}
    order = {file: place for file, name in names.items() if (place := _place_of(name))}
    if len(set(order.values())) < len(files):
        return None
    files.sort(key=order.__getitem__)
    bands = patterns_of([*files, *qualities[:1]])[: len(files)]
    # B1 and B2 are also wells of a plate, so such names count only on a map.
    if not _is_one_scene(files[0], bands, need_map=any(re.fullmatch(r"b\d+", name) for name in names.values())):
        return None
    masks = (Mask(quality_rule(quality.stem) or "", mask_pattern(quality, files[0], bands)) for quality in qualities)
    return files[0], Reading(bands=bands, mask=next(masks, None))


def product_files(folder: Path) -> list[Path]:
    """The bands and cloud masks in the folder of a product or of a scene's band files. Any other folder has none."""
    if any(folder.glob("MTD_MSIL*.xml")):
        return sorted(path for path in folder.glob("GRANULE/*/IMG_DATA/**/*.jp2") if _OF_SENTINEL.search(path.name))
    rasters = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".tif", ".tiff", ".jp2"))
    files = [path for path in rasters if _OF_LANDSAT.fullmatch(path.name)] or [
        path for path in rasters if quality_rule(path.stem) or _BAND_ENDING.search(path.stem.lower())
    ]
    return files if len(files) > 2 and recognise_bands(files) else []


def named_mask(path: Path) -> Mask | None:
    """The quality band of a scene that is stacked in one GeoTIFF, if the file gives it its maker's name."""
    with suppress(BayesBrushError), reading(path, "an image"):
        facts = gdal_facts(path, True) if path.is_file() and format_of(path) == "TIFF" else None
        names = facts.names if facts and len(facts.names) > 1 else ()
        if ranked := [(quality_rank(name), band) for band, name in enumerate(names) if quality_rank(name)]:
            band = min(ranked)[1]
            # Two kinds of band are called Fmask, so that name alone does not give the codes.
            if (rule := quality_rule(names[band])) and rule != FMASK_HIDDEN:
                return Mask(rule, band=band + 1)
    return None


def likely_mask(image: Image) -> Mask | None:
    """The last band of a satellite scene, if it holds nothing but Fmask's codes while the others hold measurements."""
    if not (image.metadata.georeference and image.shape[2] >= _FEWEST_BANDS and image.probe.size):
        return None
    scales = image.metadata.scales or (Scale(),) * image.shape[2]
    stored = ((band - scale.offset) / scale.factor for band, scale in zip(image.probe, scales, strict=True))
    are_codes = [bool(np.isin(band.round(2), _FMASK_CODES).all()) for band in stored]
    return Mask(FMASK_HIDDEN, band=image.shape[2]) if are_codes[-1] and sum(are_codes) == 1 else None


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

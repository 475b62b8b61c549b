"""A Landsat band's scale and offset, which its product gives and its own file does not."""

import math
import re
from pathlib import Path

from bayesbrush.data.image import Metadata
from bayesbrush.data.scale import Scale
from bayesbrush.io.files import decoded, reading

_BAND = re.compile(r"(L([COTEM])0?\d\w*?)_(SR_|ST_)?B(\d+)(_VCID_\d)?\.TIFF?", re.IGNORECASE)
_LEVEL_1, _LEVEL_2 = re.compile(r"L[COTEM]0\d_L1[A-Z]{2}_\d{6}_\d{8}_"), re.compile(r"L[COTE]0\d_L2S[PR]_")
_DESCRIPTIONS = "_MTL.txt", "_MTL.xml", "_MTL.json"
# Collection 2 gives every scene's surface reflectance and temperature the same scales.
_USUAL = {"SR_": Scale(2.75e-5, -0.2, "Landsat Collection 2"), "ST_": Scale(0.00341802, 149, "Landsat Collection 2")}
_OLI = "coastal", "blue", "green", "red", "NIR", "SWIR1", "SWIR2", "pan", "cirrus", "thermal", "thermal"
_TM = "blue", "green", "red", "NIR", "SWIR1", "thermal", "SWIR2", "pan"


def landsat_description(path: Path) -> Path | None:
    """The file that describes a band's product, if it is there."""
    places = (path.with_name(found[1] + end) for end in _DESCRIPTIONS) if (found := _BAND.fullmatch(path.name)) else ()
    return next((place for place in places if place.is_file()), None)


def describe_landsat_band(path: Path) -> Metadata | None:
    """None for a file that is no such band."""
    if not (found := _BAND.fullmatch(path.name)):
        return None
    product, level, number = found[1], (found[3] or "").upper(), int(found[4])
    names = _names(product.upper(), level, number, found[5] or "")
    if description := landsat_description(path):
        with reading(description, "a Landsat product's description"):
            scale = _stated_scale(description, level, f"{number}{(found[5] or '').upper()}")
        if scale:
            return Metadata(channel_names=names, scales=(scale,), files=(description,))
    if level and _LEVEL_2.match(product):
        return Metadata(channel_names=names, scales=(_USUAL[level],))
    if level or not _LEVEL_1.match(product):
        return None
    return Metadata(notes=(f"Its scale is in the product's {_DESCRIPTIONS[0]}, which is missing, so it is unknown.",))


def _names(product: str, level: str, number: int, gain: str) -> tuple[str, ...]:
    """B4 is red on Landsat 8 and 9, and near-infrared before, so its number alone would match the wrong band."""
    seen = _OLI if re.match("L.0?[89]", product) else () if product[1] == "M" else _TM
    return (f"{level}B{number}{gain} {seen[number - 1]}",) if 0 < number <= len(seen) else ()


def _stated_scale(description: Path, level: str, band: str) -> Scale | None:
    text = decoded(description) or ""
    # A level-2 description also holds the scales of the level-1 bands that it was made from, under the same keys.
    group = text.partition("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS" if level == "SR_" else "RADIOMETRIC_RESCALING")[2]
    if level == "ST_":
        pair = _pair(text, "TEMPERATURE", f"ST_B{band}")
    elif (pair := _pair(group, "REFLECTANCE", band)) is None:
        pair = None if level else _pair(group, "RADIANCE", band)
    elif not level and (elevation := _number(text, "SUN_ELEVATION") or 0) > 0:
        # Level 1 leaves the sun's height out of its reflectance, and that changes with the season.
        pair = pair[0] / math.sin(math.radians(elevation)), pair[1] / math.sin(math.radians(elevation))
    return pair and Scale(*pair, description.name)


def _pair(text: str, quantity: str, band: str) -> tuple[float, float] | None:
    factor, offset = (_number(text, f"{quantity}_{part}_BAND_{band}") for part in ("MULT", "ADD"))
    return None if factor is None or offset is None else (factor, offset)


def _number(text: str, key: str) -> float | None:
    """The first value of a key, in the text, XML or JSON form."""
    found = re.search(rf'\b{key}"?\s*[=>:]\s*"?([-+\d.Ee]+)', text)
    return float(found[1]) if found else None

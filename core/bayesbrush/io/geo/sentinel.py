"""A Sentinel-2 band's scale and offset, which its product gives and its own file does not."""

import re
from pathlib import Path
from xml.etree import ElementTree

from bayesbrush.data.image import Metadata
from bayesbrush.data.scale import Scale
from bayesbrush.io.files import reading

_DESCRIPTIONS = "MTD_MSIL2A.xml", "MTD_MSIL1C.xml"
_DEEPEST = 5  # folders above a band: R10m, IMG_DATA, the granule, GRANULE and the product
_BANDS = "01", "02", "03", "04", "05", "06", "07", "08", "8A", "09", "10", "11", "12"  # in the order of their ids
_BAND = re.compile(rf"_B({'|'.join(_BANDS)})(_\d+m)?\.jp2$")
_GRANULE = re.compile(r"T\d\d[A-Z]{3}_(\d{8})T\d{6}_")
_PRODUCT = re.compile(r"S2[A-D]_MSIL(?:1C|2A)_\w+?_N(\d{4})_")
_WHITE, _OFFSET = 10_000, -1000
_FIRST_BASELINE_WITH_OFFSET, _FIRST_DAY_WITH_OFFSET = "0400", "20220125"


def sentinel_description(path: Path) -> Path | None:
    """The file that describes a band's product, if it is there."""
    folders = path.absolute().parents[:_DEEPEST] if _BAND.search(path.name) else ()
    return next((folder / name for folder in folders for name in _DESCRIPTIONS if (folder / name).is_file()), None)


def describe_sentinel_band(path: Path) -> Metadata | None:
    """None for a file that is no such band."""
    if not (band := _BAND.search(path.name)):
        return None
    if description := sentinel_description(path):
        return Metadata(scales=(_stated_scale(description, _BANDS.index(band[1])),), files=(description,))
    if scale := scale_by_name(path):
        return Metadata(scales=(scale,))
    if not _GRANULE.match(path.name):
        return None
    return Metadata(notes=(f"Its offset is in the product's {_DESCRIPTIONS[0]}, which is missing, so it is unknown.",))


def scale_by_name(path: Path) -> Scale | None:
    """From the processing version in the product's name, or else the day. Early days were processed both ways."""
    if not _BAND.search(path.name):
        return None
    if product := _PRODUCT.search(str(path.absolute())):
        return _scale(_WHITE, _OFFSET * (product[1] >= _FIRST_BASELINE_WITH_OFFSET), "the product's name")
    granule = _GRANULE.match(path.name)
    return _scale(_WHITE, _OFFSET, "the date in its name") if granule and granule[1] >= _FIRST_DAY_WITH_OFFSET else None


def _stated_scale(description: Path, band_id: int) -> Scale:
    with reading(description, "a Sentinel-2 product's description"):
        white, offset = float(_WHITE), 0.0
        for element in ElementTree.parse(description).iter():
            name = element.tag.rpartition("}")[2]
            if name.endswith("_ADD_OFFSET") and int(element.attrib["band_id"]) == band_id:
                offset = float(element.text or 0)
            elif re.fullmatch("((L2A_)?BOA_)?QUANTIFICATION_VALUE", name):
                white = float(element.text or "")
        return _scale(white, offset, description.name)


def _scale(white: float, offset: float, source: str) -> Scale:
    # Products with no offset cannot hold less than one step of reflectance, so the others are held to that too.
    return Scale(1 / white, offset / white, source, least=1 / white)

"""What scanning electron microscopes record of a picture, in its TIFF tags or in a text file beside it."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bayesbrush.data.calibration import PixelSize
from bayesbrush.io.images.facts import size_in_microns, stated_size

_PHENOM_TAG, _HITACHI_TAG, _TESCAN_TAG = 34683, 40092, 50431
_LONGEST_RECORD = 2**16


class SemRecord(NamedTuple):
    pixel_size: PixelSize | None = None
    width: int | None = None  # of the picture that it describes, where it says
    bar_rows: int | None = None  # of the data bar at the foot; None where that is drawn over the scan and not recorded
    files: tuple[Path, ...] = ()


def record_in_tiff(tiff: Any, key: Any) -> SemRecord | None:
    """None if no such microscope wrote it."""
    if tiff.is_fei:
        return _understood(lambda: _fei(tiff.fei_metadata, key.imagelength))
    if tiff.is_sem:
        return _understood(lambda: _zeiss(tiff.sem_metadata, key.imagewidth))
    for code in _PHENOM_TAG, _HITACHI_TAG, _TESCAN_TAG:
        if tag := key.tags.get(code):
            handle = key.parent.filehandle
            handle.seek(tag.valueoffset)
            if record := _from_text(handle.read(tag.valuebytecount), key.imagelength):
                return record
    return None


def records_beside(path: Path) -> list[Path]:
    """JEOL and Hitachi write NAME.txt, and TESCAN writes NAME-tif.hdr."""
    files = map(path.with_name, (f"{path.stem}.txt", f"{path.stem}.TXT", f"{path.stem}-{path.suffix[1:]}.hdr"))
    return [file for file in files if file.is_file() and file.stat().st_size < _LONGEST_RECORD]


def record_beside(path: Path, height: int) -> SemRecord | None:
    for file in records_beside(path):
        if record := _from_text(file.read_bytes(), height):
            return record._replace(files=(file,))
    return None


def _understood(read: Callable[[], SemRecord]) -> SemRecord:
    """Each maker's records vary with its software, and the pixels are good without them."""
    with suppress(LookupError, TypeError, ValueError, ZeroDivisionError):
        return read()
    return SemRecord()


def _from_text(content: bytes, height: int) -> SemRecord | None:
    # What is wanted is ASCII, which lies among binary parts, or among the zeros of UTF-16.
    text = content.replace(b"\0", b"").decode("latin-1")
    makers = {"$CM_FORMAT": _jeol, "[SemImageFile]": _hitachi, "PixelSizeX=": _tescan, "<FeiImage": _phenom}
    read = next((read for sign, read in makers.items() if sign in text), None)
    return read and _understood(lambda: read(text, height))


def _value(text: str, key: str) -> str:
    """The rest of the key's line, or nothing."""
    found = re.search(rf"(?<![A-Za-z_]){re.escape(key)}[ =]+([^\r\n]*)", text)
    return found[1].strip() if found else ""


def _fei(info: dict[str, Any], height: int) -> SemRecord:
    image, size = info.get("Image", {}), None
    across, down = image.get("ResolutionX"), image.get("ResolutionY")
    for section in (info.get(name, {}) for name in ("Scan", "EScan", "IScan")):
        size = size or size_in_microns(section.get("PixelWidth"), section.get("PixelHeight"), None, "m")
    # The navigation camera scans nothing, and gives the width and height of its whole field.
    field = info.get(info.get("Beam", {}).get("Beam") or "IRBeam", {})
    if size is None and across and down and (whole := size_in_microns(field.get("HFW"), field.get("VFW"), None, "m")):
        size = size_in_microns(whole.width / across, whole.height / down, None, "µm")
    return SemRecord(size, across or None, height - int(down or height))


def _zeiss(info: dict[str, Any], width: int) -> SemRecord:
    _, side, unit = info.get("ap_image_pixel_size") or info["ap_pixel_size"]
    if "ap_image_pixel_size" not in info:
        side *= 1024 / width  # The other is that of a picture 1,024 pixels wide.
    return SemRecord(stated_size((side, unit), (side, unit)))


def _jeol(text: str, height: int) -> SemRecord:
    """The size is that of the scale bar, over its length in pixels."""
    size = None
    if (marker := re.fullmatch(r"([\d.]+)\s*(\D+)", _value(text, "SM_MICRON_MARKER"))) and (
        pixels := _value(text, "SM_MICRON_BAR")
    ):
        side = float(marker[1]) / float(pixels)
        size = size_in_microns(side, side, None, marker[2])
    if not (scanned := _value(text, "CM_FULL_SIZE").split()):
        return SemRecord(size)
    return SemRecord(size, int(scanned[0]), height - int(scanned[1]))


def _hitachi(text: str, height: int) -> SemRecord:
    side, scanned = float(_value(text, "PixelSize") or 0), re.findall(r"\d+", _value(text, "DataSize"))
    size = size_in_microns(side, side, None, "nm")
    return SemRecord(size, int(scanned[0]), height - int(scanned[1]) or None) if scanned else SemRecord(size)


def _tescan(text: str, height: int) -> SemRecord:
    size = size_in_microns(float(_value(text, "PixelSizeX")), float(_value(text, "PixelSizeY")), None, "m")
    return SemRecord(size, bar_rows=int(_value(text, "ImageStripSize") or 0))


def _phenom(text: str, height: int) -> SemRecord:
    [(across_unit, across)], [(down_unit, down)] = (
        re.findall(rf'<pixel{side} unit="(\w+)">([^<]+)<', text) for side in ("Width", "Height")
    )
    size, bar = stated_size((across, across_unit), (down, down_unit)), re.search(r"<databarHeight>(\d+)<", text)
    return SemRecord(
        size and size_in_microns(size.width, size.height, None, size.unit), None, int(bar[1]) if bar else 0
    )

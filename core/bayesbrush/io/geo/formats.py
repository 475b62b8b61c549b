"""Knowing, without GDAL, the formats that only GDAL reads."""

from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.geo.sidecars import beside

_ENVI_SUFFIXES = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".bin", ".envi")
GDAL_SUFFIXES = (".jp2", ".j2k", ".jpx", ".vrt", ".img", ".bil", ".bip", ".bsq")
_PICTURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\x89PNG", b"\xff\xd8\xff"
_JPEG_2000 = b"\0\0\0\x0cjP  \r\n\x87\n", b"\xff\x4f\xff\x51"


def gdal_driver(path: Path) -> str | None:
    """GDAL's name for the format, if it is one of those. An ENVI image is known by its header or its data file."""
    start = first_bytes(path)
    if is_picture(path):
        return None
    if start.startswith(_JPEG_2000):
        return "JP2OpenJPEG"
    if start.startswith(b"EHFA_HEADER_TAG"):
        return "HFA"
    if b"<VRTDataset" in start.partition(b"\0")[0]:
        return "VRT"
    return "ENVI" if _is_envi_header(path) or envi_header(path) else None


def is_picture(path: Path) -> bool:
    """Whether it is a TIFF, PNG or JPEG file."""
    return first_bytes(path).startswith(_PICTURES)


def envi_header(path: Path) -> Path | None:
    """The header of an ENVI data file."""
    header = beside(path, "*.hdr") or (beside(path, ".hdr") if path.suffix.lower() in ("", *_ENVI_SUFFIXES) else None)
    return header if header and _is_envi_header(header) else None


def data_file(path: Path) -> Path:
    """The file that holds the pixels, which for an ENVI header is another."""
    if not _is_envi_header(path):
        return path
    if data := beside(path, "", *_ENVI_SUFFIXES):
        return data
    raise BayesBrushError(f"{path.name} is an ENVI header, and its data file, such as {path.stem}.raw, is missing.")


def _is_envi_header(path: Path) -> bool:
    return path.suffix.lower() == ".hdr" and first_bytes(path).lstrip(b"\xef\xbb\xbf").startswith(b"ENVI")


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)

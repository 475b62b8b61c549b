"""Telling a file's format from its first bytes, and what to do about those that are not read."""

import re
from pathlib import Path

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".svs")
_SLIDE_SUFFIXES = (".tf2", ".tf8", ".ndpi", ".qptiff", ".scn", ".bif", ".lsm", ".stk")
PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".heic", ".heif", ".pgm", ".ppm", ".pbm", ".pnm")
_MICROSCOPY_SUFFIXES = (".czi", ".nd2", ".lif", ".h5", ".hdf5")
OWN_SUFFIXES = (*PHOTO_SUFFIXES, ".npy", *TIFF_SUFFIXES, *_SLIDE_SUFFIXES, *_MICROSCOPY_SUFFIXES)
ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup", ".zattrs")
_START_BYTES = 512

_SIGNATURES = {
    "TIFF": rb"II\*\0(?!.{4}CR)|MM\0\*|II\+\0|MM\0\+",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "Netpbm": rb"P[2356]\s+[\d#]",
    "PPM": rb"P[14f]\s+[\d#]",
    "HEIC": rb".{4}ftyp(heic|heix|hevc|heim|heis|mif1|msf1)",
    "NumPy": rb"\x93NUMPY",
    "CZI": rb"ZISRAWFILE",
    "ND2": rb"\xda\xce\xbe\x0a",
    "LIF": rb"\x70\0\0\0.{4}\x2a.{4}<\0L\0M\0S\0D\0a\0t\0a\0",
    "HDF5": rb"\x89HDF\r\n\x1a\n",
}

_BY_FIJI = "open it in Fiji and save it as TIFF"
_BY_BIO_FORMATS = "convert it with Bio-Formats: bfconvert FILE out.ome.tif"
_BY_GDAL = "convert it with GDAL: gdal_translate FILE out.tif"
_BY_EDITOR = "save it as PNG or TIFF from an image editor"
_AS_LABELS = "import it as labels onto an image"
# What it is, its signature, its suffixes, and what to do.
_FOREIGN = (
    ("a DICOM file", rb".{128}DICM", ".dcm .dicom", _BY_FIJI),
    ("an MRC file", rb".{208}MAP[ \0]", ".mrc .mrcs .rec .st .ccp4", _BY_FIJI),
    ("a NIfTI file", rb".{344}n[+i]1\0|.{4}n\+2\0", ".nii .nii.gz", _BY_FIJI),
    ("an NRRD file", rb"NRRD000", ".nrrd .nhdr", _BY_FIJI),
    ("a MetaImage file", rb"ObjectType ?= ?Image", ".mha .mhd", _BY_FIJI),
    ("a FITS file", rb"SIMPLE  =", ".fits .fit .fts", _BY_FIJI),
    ("a Gatan DigitalMicrograph file", None, ".dm3 .dm4", _BY_BIO_FORMATS),
    ("an Olympus file", rb"OLYMPUSRAWFORMAT", ".oir .oib .oif .vsi .ets", _BY_BIO_FORMATS),
    ("an Imaris file", None, ".ims", _BY_BIO_FORMATS),
    ("a Zeiss AxioVision file", None, ".zvi", _BY_BIO_FORMATS),
    ("a DeltaVision file", None, ".dv .r3d", _BY_BIO_FORMATS),
    ("an ICS file", rb".{0,2}ics_version", ".ids", _BY_BIO_FORMATS),
    ("a Leica file other than LIF", None, ".lei .lof .xlef", _BY_BIO_FORMATS),
    ("a MIRAX or Hamamatsu VMS slide", None, ".mrxs .vms .vmu", "export it from QuPath as OME-TIFF"),
    ("a Philips iSyntax slide", None, ".isyntax", "export it as TIFF from the scanner's software"),
    ("a NetCDF file", rb"CDF[\x01\x02\x05]", ".nc", _BY_GDAL),
    ("an HDF4 file", rb"\x0e\x03\x13\x01", ".hdf", _BY_GDAL),
    ("a GRIB file", rb"GRIB", ".grib .grb .grib2", _BY_GDAL),
    ("an NITF file", rb"NITF0|NSIF0", ".ntf", _BY_GDAL),
    ("an Esri ASCII grid", rb"(?i:ncols)\s", "", _BY_GDAL),
    ("an ECW or MrSID file", rb"msid", ".ecw .sid", _BY_GDAL),
    (
        "a camera's raw file",
        rb"II\*\0.{4}CR|.{4}ftypcrx|IIR[OS]|IIU\0|FUJIFILMCCD",
        ".cr2 .cr3 .nef .arw .dng .orf .rw2 .raf .pef",
        "develop it to TIFF first, as with darktable",
    ),
    ("an AVIF picture", rb".{4}ftypavi[fs]", ".avif", _BY_EDITOR),
    ("a JPEG XL picture", rb"\xff\x0a|\0\0\0\x0cJXL ", ".jxl", _BY_EDITOR),
    ("a Photoshop or GIMP document", rb"8BPS|gimp xcf", ".psd .xcf", _BY_EDITOR),
    ("an OpenEXR picture", rb"\x76\x2f\x31\x01", ".exr", _BY_EDITOR),
    ("a Targa picture", None, ".tga", _BY_EDITOR),
    ("a video", rb".{4}ftyp|RIFF.{4}AVI |\x1a\x45\xdf\xa3", ".mov", "save its frames: ffmpeg -i FILE frame%05d.png"),
    ("a MATLAB file", rb"MATLAB \d", ".mat", "save the array as TIFF or .npy"),
    ("an archive of NumPy arrays", None, ".npz", "save the one array as .npy"),
)
_NOT_IMAGES = (
    ("a PDF document", rb"%PDF", "", "export the page as PNG or TIFF"),
    ("a drawing", None, ".svg .eps", _BY_EDITOR),
    ("an ilastik project", None, ".ilp", _AS_LABELS),
    ("a file of outlines", rb"Iout|\0\0\x27\x0a", ".geojson .shp .gpkg .roi .labeling", _AS_LABELS),
    ("a BayesBrush project", None, ".bbrush", "open it as a project"),
    ("an archive", rb"PK\x03\x04|\x1f\x8b", "", "unpack it, or import it as labels if it is a set of ROIs"),
)


def format_of(path: Path) -> str | None:
    """The format's name, if it is one that is read without GDAL."""
    if is_zarr(path):
        return "Zarr"
    start, suffix = _start_of(path), path.suffix.lower()
    found = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)
    # These are TIFF or HDF5 inside, but what a plain reader finds there is not the image.
    if found in ("TIFF", "HDF5") and suffix in (".ilp", ".ims", ".nc", ".vsi", ".nef", ".arw", ".dng", ".pef"):
        return None
    if suffix == ".nd2" and start[4:8] == b"jP  ":
        return "ND2"  # the older kind, which is built on JPEG 2000
    return found


def is_zarr(path: Path) -> bool:
    """Whether this is a Zarr folder, or the file that describes one."""
    return path.name in ZARR_MARKERS or (path.is_dir() and any((path / name).is_file() for name in ZARR_MARKERS))


def image_path(path: Path) -> Path:
    """The Zarr folder, if `path` is the file in it that a file dialog lets one choose."""
    return path.parent if path.name in ZARR_MARKERS else path


def foreign_image(path: Path) -> str | None:
    """For an image in a format that is known and not read: what it is and how to convert it, after "FILE is"."""
    found = _matching(path, _FOREIGN)
    return found and f"{found[0]}, which BayesBrush does not read, so {found[1]}"


def other_document(path: Path) -> str | None:
    """Likewise for a file that users may take for an image."""
    found = _matching(path, _NOT_IMAGES)
    return found and f"{found[0]} and not an image, so {found[1]}"


def _matching(path: Path, table: tuple[tuple[str, bytes | None, str, str], ...]) -> tuple[str, str] | None:
    start, name = _start_of(path), path.name.lower()
    by_content = (row for row in table if row[1] and re.match(row[1], start, re.DOTALL))
    by_name = (row for row in table if name.endswith(tuple(row[2].split())))
    row = next(by_content, None) or next(by_name, None)
    return row and (row[0], row[3])


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)

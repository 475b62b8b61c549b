"""Following a VRT's references before GDAL does, since GDAL would follow them onto the network."""

import re
from pathlib import Path
from xml.etree import ElementTree

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.geo.formats import first_bytes, gdal_driver, is_picture
from bayesbrush.io.geo.sidecars import aux_path, beside

_SOURCE_TAGS = ("sourcefilename", "sourcedataset")
_OTHER_FILE = re.compile(r"filename|dataset$|path$|^geoloctransformer$")
_ADDRESS = re.compile(r"^\s*(?:/vsi|[\w+:]{2,}://)", re.IGNORECASE)
# Raw ENVI pixels have no signature, so GDAL would first try such a file as the description of a service.
_DESCRIPTION = re.compile(rb"^[^\0]*(?:<VRTDataset|<GDAL|<\?xml|https?://|/vsi)", re.IGNORECASE)
_DEEPEST_NESTING = 8


def vrt_sources(path: Path) -> list[Path]:
    """Every file that a VRT draws on, at any depth. Each must be an image on this machine's own file system."""
    found: dict[Path, None] = {}
    _follow(path, found, ())
    return list(found)


def _follow(path: Path, found: dict[Path, None], parents: tuple[Path, ...]) -> None:
    if path.resolve() in parents or len(parents) > _DEEPEST_NESTING:
        raise BayesBrushError(f"{path.name} refers to itself, or lies more than {_DEEPEST_NESTING} VRT files deep.")
    for source, is_raw in _references(path):
        if source in found and source.resolve() not in (*parents, path.resolve()):
            continue
        if not source.is_file():
            raise BayesBrushError(f"{path.name} refers to {source}, which is not a file on this computer.")
        found[source] = None
        driver = None if is_raw else gdal_driver(source)
        if driver == "VRT":
            _follow(source, found, (*parents, path.resolve()))
        elif not is_raw and (not (driver or is_picture(source)) or _DESCRIPTION.search(first_bytes(source))):
            raise BayesBrushError(
                f"{path.name} refers to {source.name}, which is not a TIFF, PNG, JPEG, JPEG 2000, ENVI or Erdas file, "
                "so convert the VRT with gdal_translate."
            )
        require_plain_sidecars(source)


def require_plain_sidecars(path: Path) -> None:
    """GDAL opens an image's mask and overviews with any driver, so they too could name an address."""
    for ending in ("*.msk", "*.ovr"):
        if sidecar := beside(path, ending):
            if not is_picture(sidecar):
                raise BayesBrushError(f"{sidecar.name} is not a TIFF, so remove it or build it again.")
            require_plain_sidecars(sidecar)
    if aux_path(path).is_file() and b"overview_file" in aux_path(path).read_bytes().lower():
        raise BayesBrushError(f"{aux_path(path).name} takes overviews from another file, so remove that line.")


def _references(path: Path) -> list[tuple[Path, bool]]:
    """Each file that the VRT names, and whether it is read as raw bytes."""
    references = []
    for parent in ElementTree.parse(path).iter():
        _require_local(path, parent)
        is_raw = _attributes(parent).get("subclass", "").lower() == "vrtrawrasterband"
        for child in parent:
            if child.tag.lower() in _SOURCE_TAGS:
                source = Path((child.text or "").strip())
                relative = _attributes(child).get("relativetovrt", "1" if is_raw else "0") != "0"
                references.append((path.resolve().parent / source if relative else source, is_raw))
    return references


def _require_local(path: Path, element: ElementTree.Element) -> None:
    """Refuse an address, and every way of naming a file but as a plain source."""
    tag, attributes = element.tag.lower(), _attributes(element)
    if tag == "mdi":  # free text, which may well cite a web page
        names_a_file = attributes.get("key", "").lower() == "overview_file"
    else:
        for text in (element.text or "", *attributes.values()):
            if _ADDRESS.match(text):
                raise BayesBrushError(f"{path.name} refers to {text.strip()[:100]}, but only local files are read.")
        names = [*attributes, attributes.get("name", "").lower()]
        if tag not in (*_SOURCE_TAGS, "vrtdataset"):
            names.append(tag)
        names_a_file = any(map(_OTHER_FILE.search, names))
    if names_a_file:
        raise BayesBrushError(f"{path.name} computes its pixels from further files, so convert it with gdal_translate.")


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    """GDAL matches names in any case."""
    return {name.lower(): value for name, value in element.attrib.items()}

"""OME-XML: the images of a data set, the files that hold each, and their channels and scale."""

import math
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bayesbrush.data.calibration import convert_length, length_unit
from bayesbrush.data.image import Metadata
from bayesbrush.io.images.facts import in_seconds, number_or_zero, stated_size
from bayesbrush.io.images.series import colour_text, is_preview

_MOST_PAGES = 10_000_000


@dataclass(frozen=True)
class OmeSet:
    root: Element
    images: list[Element]
    files: list[tuple[Path, ...]]  # for each image, those that hold its pixels
    xml_file: Path

    @property
    def names(self) -> tuple[str, ...]:
        """A plate's images go by their wells, since their own names are often only numbers."""
        wells = _well_names(self.root)
        return tuple(wells.get(image.get("ID", "")) or image.get("Name", "") for image in self.images)

    def held_in(self, path: Path) -> list[int]:
        """The indices of the images that have pixels in this file."""
        return [index for index, files in enumerate(self.files) if path in files]

    def xml_of(self, index: int) -> str:
        """The data set with that image alone."""
        root = Element(self.root.tag, self.root.attrib)
        root.extend([self.images[index], *self.root.findall("{*}StructuredAnnotations")])
        return ElementTree.tostring(root, "unicode")


def ome_set(tiff: Any, path: Path) -> OmeSet | None:
    """The data set that an open TIFF belongs to. None if it has no usable OME-XML."""
    root, xml_file = _parsed(tiff.ome_metadata), path
    if root is None:
        return None
    own_id = root.get("UUID")
    if (pointer := root.find("{*}BinaryOnly")) is not None:
        xml_file = path.parent / pointer.get("MetadataFile", "")
        root = _parsed(_xml_in(xml_file)) if xml_file.is_file() else None
        if root is None:
            return None
    stored = [image for image in root.findall("{*}Image") if image.find("{*}Pixels/{*}TiffData") is not None]
    images = [image for image in stored if not is_preview(image.get("Name"))] or stored
    if not images:
        return None
    _require_few_pages(root)
    _refer_by_name(root, path.name, own_id)
    return OmeSet(root, images, [_files_of(image, path) for image in images], xml_file)


def _well_names(root: Element) -> dict[str, str]:
    """By image id, such as "C3", or "C3 field 2" where the well has several."""
    names, plates = {}, root.findall("{*}Plate")
    for number, plate in enumerate(plates, 1):
        start = f"{plate.get('Name') or f'Plate {number}'} " if len(plates) > 1 else ""
        for well in plate.iterfind("{*}Well[@Row][@Column]"):
            first, last = divmod(int(well.attrib["Row"]), len(ascii_uppercase))
            name = f"{start}{ascii_uppercase[first - 1 : first]}{ascii_uppercase[last]}{int(well.attrib['Column']) + 1}"
            fields = well.findall("{*}WellSample/{*}ImageRef")
            for field, reference in enumerate(fields, 1):
                names[reference.get("ID", "")] = f"{name} field {field}" if len(fields) > 1 else name
    return names


def _require_few_pages(root: Element) -> None:
    """tifffile lists every page that is claimed."""
    for pixels in root.iterfind("{*}Image/{*}Pixels"):
        claims = [math.prod(int(pixels.get(f"Size{axis}", 1)) for axis in "ZCT")]
        claims += [int(data.get("PlaneCount", data.get("NumPlanes", 1))) for data in pixels.iterfind("{*}TiffData")]
        if max(claims) > _MOST_PAGES:
            raise ValueError(f"it claims {max(claims):,} pages, and the limit is {_MOST_PAGES:,}")


def _refer_by_name(root: Element, own_name: str, own_id: str | None) -> None:
    """Make each file's name its UUID, since writers leave these out or repeat them.

    A file whose name is not in its own XML has been renamed, and knows itself by its UUID or by being the only one.
    """
    references = root.findall("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")
    names = {reference.get("FileName") for reference in references}
    for reference in references:
        is_own = reference.text == own_id if own_id else len(names) == 1
        name = own_name if is_own and own_name not in names else reference.get("FileName", own_name)
        reference.text = reference.attrib["FileName"] = name
    root.set("UUID", own_name)


def _parsed(xml: str | bytes | None) -> Element | None:
    try:
        return ElementTree.fromstring(xml) if xml else None
    except ElementTree.ParseError:
        return None


def _xml_in(path: Path) -> str | bytes | None:
    """That of a companion file, or of the one TIFF of a set that carries it."""
    import tifffile

    if path.suffix.lower() in (".ome", ".xml"):
        return path.read_bytes()
    with tifffile.TiffFile(path) as tiff:
        xml: str | None = tiff.ome_metadata
        return xml


def _files_of(image: Element, path: Path) -> tuple[Path, ...]:
    names = (data.findtext("{*}UUID", path.name) for data in image.iterfind("{*}Pixels/{*}TiffData"))
    return tuple(path.parent / name for name in dict.fromkeys(names))


def describe_ome(image: Element) -> Metadata:
    pixels = image.findall("{*}Pixels")[0]
    channels = pixels.findall("{*}Channel")
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    width = pixels.get("PhysicalSizeX"), unit
    height = (pixels.get("PhysicalSizeY"), pixels.get("PhysicalSizeYUnit", "µm"))
    depth = pixels.get("PhysicalSizeZ"), pixels.get("PhysicalSizeZUnit", "µm")
    return Metadata(
        channel_names=tuple(channel.get("Name") or channel.get("Fluor", "") for channel in channels),
        channel_colours=tuple(_colour(channel.get("Color", "")) for channel in channels),
        wavelengths=tuple(map(_emission, channels)),
        pixel_size=stated_size(width, height if height[0] else width, depth),
        time_step=in_seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")),
    )


def _colour(text: str) -> str:
    """From RGBA packed in a signed integer."""
    if not text.removeprefix("-").isdecimal():
        return ""
    return colour_text(*(int(text) % 2**32).to_bytes(4)[:3])


def _emission(channel: Element) -> float:
    unit = length_unit(channel.get("EmissionWavelengthUnit", "nm"))
    return convert_length(number_or_zero(channel.get("EmissionWavelength")), unit, "nm") if unit else 0

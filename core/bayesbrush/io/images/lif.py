"""Leica LIF. Each image is a series, and so is each tile of a scan that was not merged."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.axes import POSITION
from bayesbrush.data.image import Metadata
from bayesbrush.io.images.chunks import Where
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.images.facts import in_seconds, number_or_zero, size_in_microns
from bayesbrush.io.images.series import NAMED_COLOURS, Series, series_index
from bayesbrush.io.images.stamps import FileStamp

_X, _Y, _Z, _TIME, _EMISSION, _EXCITATION, _TILE = 1, 2, 3, 4, 5, 9, 10
_AXES = {_X: "X", _Y: "Y", _Z: "Z", _TIME: "T", _EMISSION: "C", _EXCITATION: "C"}
_DESCRIPTION = "Data/Image/ImageDescription"


class _Dimension(NamedTuple):
    size: int
    stride: int  # in bytes
    origin: float
    step: float  # in metres, or for time in seconds; 0 in any other unit


def image_names(path: Path) -> tuple[str, ...]:
    with _opened(path) as file:
        return tuple(name for name, _, _ in _series_of(file))


def read_lif(path: Path, number: int | None) -> Series:
    stamp = FileStamp.of(path)
    with _opened(path) as file:
        found = _series_of(file)
        index = series_index(path, names := tuple(name for name, _, _ in found), number)
        _, image, tile = found[index]
        element, block, dtype = image.xml_element, image.memory_block, image.dtype
    dimensions = _dimensions(element)
    channels = element.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
    if is_rgb := sorted(channel.get("ChannelTag", "") for channel in channels) == ["1", "2", "3"]:
        channels.sort(key=lambda channel: channel.get("ChannelTag", ""))
    starts = [int(channel.attrib["BytesInc"]) for channel in channels]
    if max(starts) + sum((along.size - 1) * along.stride for along in dimensions.values()) >= block.size:
        raise ValueError("its header claims more pixels than it holds")
    if block.offset + block.size > stamp.size:
        raise ValueError("it is cut short")
    offset = block.offset + (tile * dimensions.pop(_TILE).stride if _TILE in dimensions else 0)
    array = _StridedArray(stamp, dtype, [offset + start for start in starts], list(dimensions.values()))
    width, height, depth = (dimensions[axis].step if axis in dimensions else 0 for axis in (_X, _Y, _Z))
    if _Y not in dimensions:  # a vertical section
        height, depth = depth, 0
    sweep = next((dimensions[axis] for axis in (_EMISSION, _EXCITATION) if axis in dimensions), None)
    wavelengths = tuple(round((sweep.origin + n * sweep.step) * 1e9, 2) for n in range(sweep.size)) if sweep else ()
    plain = not is_rgb and sweep is None
    metadata = Metadata(
        channel_names=_channel_names(element, channels) if plain else tuple(f"{nm:g} nm" for nm in wavelengths),
        channel_colours=tuple(NAMED_COLOURS.get(channel.get("LUTName", "").lower(), "") for channel in channels)
        if plain
        else (),
        wavelengths=wavelengths,
        pixel_size=size_in_microns(width, height, depth, "m"),
        time_step=in_seconds(dimensions[_TIME].step, "s") if _TIME in dimensions else None,
        series_names=names,
        series=index + 1,
    )
    axes = "C" + "".join(_AXES.get(axis, POSITION) for axis in dimensions)
    return Series(array, axes if "Y" in axes else axes.replace("Z", "Y"), metadata)


def _opened(path: Path) -> Any:
    return import_extra("liffile", "microscopy", f"{path.name} is a Leica LIF file").LifFile(path)


def _series_of(file: Any) -> list[tuple[str, Any, int]]:
    """Each one's name, image and tile. Graphs and raw photon counts are left out."""
    found = []
    for image in file.images:
        dimensions = _dimensions(image.xml_element)
        if not image.is_flim and _X in dimensions and dimensions.keys() & {_Y, _Z} and image.memory_block.size:
            tiles = min(dimensions[_TILE].size, image.memory_block.size) if _TILE in dimensions else 1
            found += [(f"{image.path} tile {n + 1}" if tiles > 1 else image.path, image, n) for n in range(tiles)]
    return found


def _dimensions(image: Element) -> dict[int, _Dimension]:
    """Those longer than 1, by Leica's number for them, the outermost first."""
    found = {}
    for element in image.iterfind(f"{_DESCRIPTION}/Dimensions/DimensionDescription"):
        if (size := int(element.attrib["NumberOfElements"])) > 1:
            # The length runs from the first element's centre to the last one's.
            unit = "s" if int(element.attrib["DimID"]) == _TIME else "m"
            step = number_or_zero(element.get("Length")) / (size - 1) if element.get("Unit") == unit else 0
            stride, origin = int(element.attrib["BytesInc"]), number_or_zero(element.get("Origin"))
            found[int(element.attrib["DimID"])] = _Dimension(size, stride, origin, step)
    return dict(sorted(found.items(), key=lambda item: -item[1].stride))


class _StridedArray:
    """Channels first. The file is mapped afresh for each read, so that what was read does not stay in memory."""

    def __init__(self, stamp: FileStamp, dtype: np.dtype[Any], starts: list[int], axes: list[_Dimension]) -> None:
        self._stamp, self._starts, self._strides = stamp, starts, [axis.stride for axis in axes]
        self.shape: tuple[int, ...] = (len(starts), *(axis.size for axis in axes))
        self.dtype = dtype

    def __getitem__(self, where: Where) -> Array:
        with self._stamp.unchanged():
            file = np.memmap(self._stamp.path, mode="r")
            channels = (np.ndarray(self.shape[1:], self.dtype, file, start, self._strides) for start in self._starts)
            return np.stack([channel[where[1:]] for channel in channels][where[0]])


def _channel_names(image: Element, channels: list[Element]) -> tuple[str, ...]:
    """Each generation of Leica's software keeps them in another place."""
    dyes = [channel.findtext("ChannelProperty[Key='DyeName']/Value", "") for channel in channels]
    settings = image.findall("Data/Image/Attachment[@Name='HardwareSetting']/*")
    filters = [
        info.get("UserDefName") or info.get("FluoCubeName", "")
        for setting in settings
        for info in setting.iterfind("WideFieldChannelConfigurator/WideFieldChannelInfo")
    ]
    sequence = image.findall(".//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    detected = [list(itertools.chain.from_iterable(map(_detected_dyes, scans))) for scans in (sequence, settings)]
    names = next((names for names in (dyes, filters, *detected) if len(names) == len(channels) and any(names)), [])
    return tuple(name.removeprefix("Leica/") for name in names)


def _detected_dyes(scan: Element) -> list[str]:
    dyes = {band.get("Channel"): band.get("DyeName", "") for band in scan.iterfind("Spectro/MultiBand")}
    return [dyes.get(detector.get("Channel"), "") for detector in scan.iterfind("DetectorList/Detector[@IsActive='1']")]

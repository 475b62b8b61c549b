"""CZI, ND2, LIF, HDF5 and OME-Zarr."""

import json
import struct
import sys
from types import MappingProxyType, SimpleNamespace

import h5py
import imagecodecs
import liffile
import nd2
import numpy as np
import pytest
import zarr

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.reading import Reading
from bayesbrush.io.images import planes
from bayesbrush.io.images.opening import open_image
from shared_data import SHARED, needs_shared

ZCYX = np.random.default_rng(0).integers(1, 60000, (3, 2, 30, 40), np.uint16)
PEERS = SHARED / "peers"
CZI_XML = """<ImageDocument><Metadata><Information><Image><Dimensions>
<Channels><Channel Name="DAPI"><Color>#FF0000FF</Color><EmissionWavelength>465</EmissionWavelength></Channel>
<Channel Name="EGFP"><Color>#FF00FF00</Color><EmissionWavelength>509</EmissionWavelength></Channel></Channels>
<S><Scenes><Scene Index="0" Name="A1"/><Scene Index="1" Name="A2"/></Scenes></S></Dimensions></Image></Information>
<Scaling><Items><Distance Id="X"><Value>2.5E-07</Value></Distance><Distance Id="Y"><Value>2.5E-07</Value></Distance>
<Distance Id="Z"><Value>2E-06</Value></Distance></Items></Scaling></Metadata></ImageDocument>"""


@pytest.fixture(params=["whole", "by window"])
def either_way(request, monkeypatch):
    if request.param == "by window":
        monkeypatch.setattr(planes, "_LOAD_WHOLE_UP_TO", 0)


def require_stack(image):
    for z, step in (0, 1), (2, 1), (1, 3), (2, 17):
        box = Box(3, 5, 30, 38)
        expected = np.moveaxis(ZCYX[z], 0, 2)[box.slices(step)]
        np.testing.assert_array_equal(image.at_plane({"Z": z}).read(box, step).pixels, expected, strict=True)


def write_czi(path, tiles, compression=0):
    """Each tile is its (h, w) or (h, w, 3) pixels, its place by axis, and how many times it was shrunk."""

    def segment(kind, body):
        return struct.pack("<16sqq", kind, len(body), len(body)) + body

    content, entries = bytes(32 + 512), []
    for pixels, place, shrinkage in tiles:
        data = (pixels[..., ::-1] if pixels.ndim == 3 else pixels).tobytes()
        if compression == 6:
            data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        elif compression:
            data = {2: imagecodecs.lzw_encode, 5: imagecodecs.zstd_encode}[compression](data)
        entry = struct.pack("<2siqii6xi", b"DV", 3 if pixels.ndim == 3 else 1, len(content), 0, compression, 6)
        for axis in "XYCZSM":
            stored = {"Y": pixels.shape[0], "X": pixels.shape[1]}.get(axis, 1)
            size = stored * shrinkage if axis in "XY" else 1
            entry += struct.pack("<4siifi", axis.encode(), place.get(axis, 0), size, 0, stored)
        entries.append(entry)
        content += segment(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0") + data)
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(CZI_XML), 0) + CZI_XML.encode())
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    header = struct.pack("<ii40xiqqiq", 1, 0, 0, len(content) + len(metadata), len(content), 0, 0).ljust(512, b"\0")
    path.write_bytes(segment(b"ZISRAWFILE", header) + content[544:] + metadata + directory)


@pytest.mark.parametrize("compression", [0, 2, 5, 6])
def test_a_czi_scene_is_put_together_from_its_tiles(tmp_path, either_way, compression):
    tiles = [(np.zeros((8, 8), np.uint16), {"X": -900}, 1)]
    for z, c, m in np.ndindex(3, 2, 2):
        place = {"S": 1, "Z": z, "C": c, "M": m, "X": 500 + 16 * m, "Y": -70}
        tiles.append((ZCYX[z, c, :, 16 * m : 24 + 16 * m], place, 1))
    write_czi(path := tmp_path / "a.czi", tiles, compression)
    image = open_image(path, reading=Reading(series=2))
    require_stack(image)
    found = image.metadata
    assert (found.series_names, found.pixel_size) == (("A1", "A2"), PixelSize(0.25, 0.25, "µm", 2))
    assert (found.channel_names, found.wavelengths) == (("DAPI", "EGFP"), (465, 509))
    assert found.channel_colours == ("#0000ff", "#00ff00")


def test_a_czi_slide_has_rgb_no_data_between_tiles_and_a_pyramid(tmp_path, monkeypatch):
    monkeypatch.setattr(planes, "_LOAD_WHOLE_UP_TO", 0)
    tile, small = np.full((8, 8, 3), (1, 2, 3), np.uint8), np.full((8, 8, 3), 9, np.uint8)
    write_czi(path := tmp_path / "a.czi", [(tile, {}, 1), (tile, {"X": 8, "Y": 8, "M": 1}, 1), (small, {}, 2)])
    image = open_image(path)
    pixels, valid = image.read(image.bounds)
    np.testing.assert_array_equal(valid, np.kron(np.eye(2), np.ones((8, 8))))
    assert (pixels[valid] == (1, 2, 3)).all()
    shown = image.read_for_display(image.bounds, 2)
    np.testing.assert_array_equal(shown.pixels, small)
    np.testing.assert_array_equal(shown.valid, valid[::2, ::2])


def test_a_czi_that_claims_a_huge_size_is_refused(tmp_path):
    write_czi(path := tmp_path / "a.czi", [(ZCYX[0, 0], {}, 1), (ZCYX[0, 0], {"X": 2**30, "M": 1}, 1)])
    with pytest.raises(BayesBrushError, match="claims to be"):
        open_image(path)


@needs_shared
def test_real_instrument_files_have_their_pixels_and_scale():
    czi, nikon = open_image(PEERS / "s_1_t_1_c_1_z_1.czi"), open_image(PEERS / "test_nd2_img.nd2")
    assert (czi.shape, np.asarray(czi).sum(), str(czi.metadata.pixel_size)) == ((325, 475, 1), 563709458, "1.08333 µm")
    np.testing.assert_array_equal(nikon, nd2.imread(PEERS / "test_nd2_img.nd2")[..., ::-1])
    assert nikon.metadata.pixel_size == PixelSize(0.2, 0.2, "µm")
    assert open_image(PEERS / "small.svs").metadata.pixel_size == PixelSize(0.499, 0.499, "µm")
    assert open_image(PEERS / "2d3c.h5").shape == (73, 187, 3)
    assert open_image(PEERS / "blobs_segmentation.tif").metadata.pixel_size is None


@needs_shared
def test_a_lif_sweep_has_wavelengths_as_channels(either_way):
    path = PEERS / "LeicaLASX_wavelength-sweep_example.lif"
    first, third = open_image(path), open_image(path, {"T": 1, "Z": 4}, reading=Reading(series=3))
    np.testing.assert_array_equal(first, np.moveaxis(liffile.imread(path, 0), 0, 2))
    np.testing.assert_array_equal(third, np.moveaxis(liffile.imread(path, 2)[1, :, 4], 0, 2))
    assert first.metadata.wavelengths == tuple(range(550, 750, 10))
    assert str(third.metadata.pixel_size) == "0.104814 × 0.104814 × 0.500203 µm"


@needs_shared
@pytest.mark.parametrize("pattern", ["*.czi", "*.nd2", "*.lif", "*.h5"])
def test_a_file_cut_short_is_refused_and_a_missing_extra_is_named(tmp_path, monkeypatch, pattern):
    sound = next(PEERS.glob(pattern))
    (path := tmp_path / sound.name).write_bytes(sound.read_bytes()[: sound.stat().st_size // 8])
    with pytest.raises(BayesBrushError, match="could not be read"):
        open_image(path)
    for module in "czifile", "nd2", "liffile", "h5py":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BayesBrushError, match=r"\[microscopy\]"):
        open_image(sound)


def test_lif_channels_have_their_dyes_and_colours_and_tiles_are_series(tmp_path, either_way):
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" Min="0" Max="1" '
        f'Unit="" LUTName="{colour}" IsLUTInverted="0" BytesInc="{2400 * n}" BitInc="0"><ChannelProperty>'
        f"<Key>DyeName</Key><Value>Leica/{dye}</Value></ChannelProperty></ChannelDescription>"
        for n, (dye, colour) in enumerate([("DAPI", "Blue"), ("mCherry", "Red")])
    )
    dimensions = "".join(
        f'<DimensionDescription DimID="{axis}" NumberOfElements="{size}" Origin="0" Length="{(size - 1) * 1e-6}" '
        f'Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for axis, size, stride in [(1, 40, 2), (2, 30, 80), (3, 3, 4800), (10, 2, 14400)]
    )
    data = bytes(ZCYX.nbytes) + ZCYX.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Children><Element Name="scan"><Data><Image>'
        f"<ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>"
        f'</Image></Data><Memory Size="{len(data)}" MemoryBlockID="M1"/></Element></Children></Element>'
        "</LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 18, 0x2A, len(data), 0x2A, 2) + "M1".encode("utf-16-le")
    (path := tmp_path / "a.lif").write_bytes(header + block + data)
    image = open_image(path, reading=Reading(series=2))
    require_stack(image)
    found = image.metadata
    assert (found.channel_names, found.channel_colours) == (("DAPI", "mCherry"), ("#0000ff", "#ff0000"))
    assert (found.series_names, found.pixel_size) == (("scan tile 1", "scan tile 2"), PixelSize(1, 1, "µm", 1))


@pytest.mark.parametrize("options", [{}, {"chunks": (2, 1, 7, 9), "compression": "gzip"}], ids=str)
@pytest.mark.parametrize("naming", ["ilastik", "labels", "none"])
def test_hdf5_arrays_are_series_with_the_axes_that_they_name(tmp_path, either_way, options, naming):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["settings"], file["table"], file["z/other"] = 3, np.zeros((100, 2)), ZCYX[0, 0]
        stack = file.create_dataset("volume/data", data=ZCYX, **options)
        stack.attrs["element_size_um"] = 2, 0.5, 0.25
        if naming == "ilastik":
            stack.attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "zcyx"]})
        for axis, label in zip(stack.dims, "zcyx" if naming == "labels" else "", strict=False):
            axis.label = label
    image = open_image(path, reading=Reading(axes="ZCYX" if naming == "none" else None))
    require_stack(image)
    assert image.metadata.series_names == ("volume/data", "z/other")
    assert image.metadata.pixel_size == PixelSize(0.25, 0.5, "µm", 2)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((20, 30, 3), "YXC"),
        ((9, 20, 30), "ZYX"),
        ((30, 30, 20), "YXC"),
        ((9, 20, 30, 2), "ZYXC"),
        ((2, 9, 20, 30), "CZYX"),
    ],
)
def test_unnamed_hdf5_axes_are_guessed_with_a_note(tmp_path, shape, axes):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["data"] = np.zeros(shape, np.uint8)
    found = open_image(path).metadata
    assert found.axes == axes
    assert shape[-1] == 3 or axes in found.notes[0]


@pytest.mark.parametrize(
    ("shape", "chunks"), [((2**21, 2**21), (64, 64)), ((60000, 60000), None), ((10**7, 64, 64), (1, 64, 64))]
)
def test_an_hdf5_array_that_claims_a_huge_size_is_refused(tmp_path, shape, chunks):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("data", shape, np.uint8, chunks=chunks)
        if chunks:
            data[(0,) * len(shape)] = 1
    with pytest.raises(BayesBrushError, match="claims"):
        open_image(path)


def write_ome_zarr(group, pixels):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zcyx"]
    axes[1] = {"name": "c", "type": "channel"}
    levels = []
    for level in 0, 1:
        group.create_array(str(level), data=pixels if level == 0 else pixels[..., ::2, ::2] * 0, chunks=(2, 1, 16, 16))
        scale = {"type": "scale", "scale": [2, 1, 0.5 * 2**level, 0.5 * 2**level]}
        levels.append({"path": str(level), "coordinateTransformations": [scale]})
    channels = [{"label": "DAPI", "color": "0000FF"}, {"label": "GFP", "color": "00FF00"}]
    ome = {"multiscales": [{"axes": axes, "datasets": levels}], "omero": {"channels": channels}}
    group.attrs.update({"ome": ome} if group.metadata.zarr_format == 3 else ome)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_has_its_channels_scale_and_pyramid(tmp_path, monkeypatch, version):
    monkeypatch.setattr(planes, "_LOAD_WHOLE_UP_TO", 0)
    write_ome_zarr(zarr.create_group(path := tmp_path / "a.ome.zarr", zarr_format=version), ZCYX)
    image = open_image(path / ("zarr.json" if version == 3 else ""))
    require_stack(image)
    assert (image.metadata.channel_names, image.metadata.channel_colours) == (("DAPI", "GFP"), ("#0000ff", "#00ff00"))
    assert image.metadata.pixel_size == PixelSize(0.5, 0.5, "µm", 2)
    assert not image.read_for_display(image.bounds, 2).pixels.any()


def test_each_field_of_a_zarr_plate_is_a_series(tmp_path):
    plate = zarr.create_group(path := tmp_path / "plate.zarr", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/1"}]}
    for well, pixels in ("A/1", ZCYX // 2), ("B/1", ZCYX):
        plate.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
        write_ome_zarr(plate.create_group(f"{well}/0"), pixels)
    image = open_image(path, reading=Reading(series=2))
    require_stack(image)
    assert image.metadata.series_names == ("A/1/0", "B/1/0")


def test_a_zarr_array_in_one_huge_chunk_is_refused(tmp_path):
    zarr.create_array(path := tmp_path / "a.zarr", shape=(10**5, 10**5), chunks=(10**5, 10**5), dtype="u1")
    with pytest.raises(BayesBrushError, match="smaller chunks"):
        open_image(path)


@needs_shared
@pytest.mark.parametrize("compression", [None, "lossless"])
def test_nd2_positions_are_series_and_a_stopped_acquisition_ends_where_it_stopped(monkeypatch, either_way, compression):
    """Nothing but Nikon's software writes ND2, so a real file is made to stand for one with loops."""

    class Looped(nd2.ND2File):
        sizes = MappingProxyType({"T": 5, "P": 2, "Z": 3, "C": 2, "Y": 30, "X": 40})
        attributes = SimpleNamespace(
            channelCount=2, heightPx=30, widthPx=40, sequenceCount=14, compressionType=compression
        )
        components_per_channel, dtype, experiment, metadata = 1, ZCYX.dtype, (), None

        def read_frame(self, number):
            time, position, z = np.unravel_index(number, (5, 2, 3))
            return ZCYX[z] * np.uint16(position == 1 and time == 0)

    monkeypatch.setattr(nd2, "ND2File", Looped)
    image = open_image(PEERS / "test_nd2_img.nd2", reading=Reading(series=2))
    require_stack(image)
    assert image.metadata.plane_axes == {"T": 2, "Z": 3}
    assert "2 of 5" in image.metadata.notes[0]


def test_ome_zarr_states_its_time_step(tmp_path):
    group = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    group.create_array("0", data=ZCYX[:, 0])
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "y"}, {"name": "x"}]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 1, 1]}]}
    group.attrs["multiscales"] = [{"axes": axes, "datasets": [level]}]
    found = open_image(tmp_path / "a.zarr").metadata
    assert (found.plane_axes, found.time_step, found.pixel_size) == ({"T": 3}, 120, None)

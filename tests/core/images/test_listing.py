"""Each series of a data set is classified once, from its own pixels."""

import re

import numpy as np
import PIL.Image
import pytest
import rasterio.shutil
import tifffile
import zarr

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.images.listing import is_one_image, list_images
from bayesbrush.io.images.opening import open_image

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

HEAD = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">{}</OME>'


def flat(value, shape=(32, 48)):
    return np.full(shape, value, np.uint8)


def write_set(folder, wells, depth, companion=False):
    """A file for each plane of each well, whose pixels are 10 × well + plane."""
    images = "".join(
        f'<Image ID="Image:{well}" Name="well {well}"><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="48" '
        f'SizeY="32" SizeZ="{depth}" SizeC="1" SizeT="1" PhysicalSizeX="{well + 1}"><Channel SamplesPerPixel="1"/>'
        + "".join(
            f'<TiffData IFD="0" FirstZ="{z}"><UUID FileName="w{well}z{z}.ome.tif">urn:uuid:{well}{z}</UUID></TiffData>'
            for z in range(depth)
        )
        + "</Pixels></Image>"
        for well in range(wells)
    )
    if companion:
        (folder / "set.companion.ome").write_text(HEAD.format("all", images))
        images = '<BinaryOnly MetadataFile="set.companion.ome" UUID="urn:uuid:all"/>'
    for well, z in np.ndindex(wells, depth):
        xml = HEAD.format(f"{well}{z}", images)
        tifffile.imwrite(folder / f"w{well}z{z}.ome.tif", flat(10 * well + z), description=xml, metadata=None)


def values(paths, reading=None, named=()):
    """The first value of each plane of each source."""
    reading = reading or Reading()
    sources = list_images(sorted(paths), reading, named).sources
    images = [open_image(source.path, reading=source.reading(reading)) for source in sources]
    return [[int(np.asarray(image.at_plane(plane)).flat[0]) for plane in planes_of(image)] for image in images]


@pytest.mark.parametrize("companion", [False, True])
def test_each_well_of_a_set_is_listed_once_with_its_own_pixels(tmp_path, companion):
    write_set(tmp_path, 3, 2, companion)
    assert values(tmp_path.iterdir()) == [[0, 1], [10, 11], [20, 21]]
    assert values(tmp_path.iterdir(), Reading(series=2)) == [[10, 11]]
    assert values([tmp_path / "w2z1.ome.tif"]) == [[20, 21]]
    passed = {one.path.name: one.reason for one in list_images(sorted(tmp_path.glob("*.tif")), Reading()).passed_over}
    assert passed == {f"w{well}z1.ome.tif": f"part of w{well}z0.ome.tif" for well in range(3)}


def test_a_file_of_a_set_opens_on_its_own_series_and_knows_the_others(tmp_path):
    write_set(tmp_path, 3, 2)
    found = open_image(tmp_path / "w1z0.ome.tif").metadata
    assert (found.series, found.series_names, found.pixel_size.width) == (2, ("well 0", "well 1", "well 2"), 2)
    assert found.files == (tmp_path / "w1z1.ome.tif",)
    assert np.asarray(open_image(tmp_path / "w1z0.ome.tif", reading=Reading(series=3))).max() == 20
    assert np.asarray(open_image(tmp_path / "w1z0.ome.tif", reading=Reading(series=1))).max() == 0


def test_a_file_renamed_or_parted_from_its_set_still_gives_its_own_pixels(tmp_path):
    write_set(tmp_path, 3, 1)
    (tmp_path / "w0z0.ome.tif").unlink()
    (tmp_path / "w2z0.ome.tif").rename(tmp_path / "x.tif")
    assert values(tmp_path.iterdir()) == [[10], [20]]
    with pytest.raises(BayesBrushError, match=r"w0z0\.ome\.tif, which is missing"):
        open_image(tmp_path / "x.tif", reading=Reading(series=1))


def test_a_plane_in_a_missing_file_is_refused_and_not_blank(tmp_path):
    write_set(tmp_path, 1, 2)
    (tmp_path / "w0z1.ome.tif").unlink()
    with pytest.raises(BayesBrushError, match="missing"):
        values(tmp_path.iterdir())


@pytest.mark.parametrize("ome", [False, True])
def test_every_series_of_one_file_is_reached(tmp_path, ome):
    with tifffile.TiffWriter(path := tmp_path / "a.tif", ome=ome) as file:
        for value in 1, 2, 3:
            file.write(flat(value, (20 + value, 30)))
    assert values([path]) == [[1], [2], [3]]
    assert [source.label for source in list_images([path], Reading()).sources] == ["S1", "S2", "S3"]
    assert values([path], Reading(series=3)) == [[3]]
    assert "series 1 of 3" in open_image(path).metadata.notes[0]
    with pytest.raises(BayesBrushError, match="3 series, so it has no series 4"):
        values([path], Reading(series=4))


def test_a_slides_thumbnail_and_label_are_not_images(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "slide.anything") as file:
        file.write(flat(1, (64, 64, 3)), tile=(16, 16), description="Aperio Image Library\n|MPP = 0.25", metadata=None)
        file.write(flat(2, (16, 16, 3)), metadata=None)
        file.write(flat(3, (32, 32, 3)), tile=(16, 16), metadata=None)
        file.write(flat(4, (20, 30, 3)), subfiletype=1, metadata=None)
    assert values([path]) == [[1]]


def test_every_file_is_a_source_or_accounted_for(tmp_path):
    PIL.Image.fromarray(flat(1)).save(tmp_path / "photo", "PNG")
    tifffile.imwrite(tmp_path / "a.tif", flat(2))
    tifffile.imwrite(tmp_path / "a.tif.ovr", flat(3))
    (tmp_path / "broken.png").write_text("not really")
    (tmp_path / "broken.tif").write_bytes(b"II*\0\xff\xff\0\0")
    (tmp_path / "gone.png").symlink_to("nowhere")
    (tmp_path / "notes.txt").write_text("BM: P5 was left out")
    (tmp_path / "scan").write_bytes(bytes(128) + b"DICM")
    found = list_images(sorted(tmp_path.iterdir()), Reading())
    assert [source.path.name for source in found.sources] == ["a.tif", "broken.png", "broken.tif", "gone.png", "photo"]
    passed = {one.path.name: one.is_image for one in found.passed_over}
    assert passed == {"a.tif.ovr": False, "notes.txt": False, "scan": True}
    assert len(list_images([tmp_path / "notes.txt"], Reading(), named=[tmp_path / "notes.txt"]).sources) == 1


@pytest.mark.parametrize("version", [2, 3])
def test_a_zarr_folder_is_one_image(tmp_path, version):
    zarr.create_array(path := tmp_path / "a", data=flat(7), chunks=(8, 8), zarr_format=version)
    assert is_one_image(path)
    assert not is_one_image(tmp_path)
    assert values([path]) == [[7]]


def test_band_files_masks_headers_and_a_vrts_sources_are_parts_of_their_scenes(tmp_path):
    for scene, value in ("a", 1), ("b", 2):
        for part in "B1", "B2", "cloud":
            tifffile.imwrite(tmp_path / f"{scene}_{part}.tif", flat(value))
    reading = Reading(bands=("*_B1.tif", "*_B2.tif"), mask=Mask("9", "*_cloud.tif"))
    assert values(tmp_path.iterdir(), reading) == [[1], [2]]
    assert values([tmp_path / "b_B2.tif"], reading) == [[2]]

    flat(5).tofile(tmp_path / "c.raw")
    (tmp_path / "c.hdr").write_text("ENVI\nsamples = 48\nlines = 32\nbands = 1\ndata type = 1\ninterleave = bsq\n")
    assert values(tmp_path.glob("c.*")) == values([tmp_path / "c.hdr"]) == [[5]]

    rasterio.shutil.copy(tmp_path / "b_B1.tif", tmp_path / "b_B1.vrt", driver="VRT")
    assert values(tmp_path.glob("b_B1.*")) == [[2]]


@pytest.mark.parametrize("uuid", ["", "urn:uuid:00"])
def test_a_set_whose_uuids_are_missing_or_repeated_is_read_by_its_file_names(tmp_path, uuid):
    write_set(tmp_path, 3, 1)
    for path in tmp_path.iterdir():
        xml = re.sub(r"urn:uuid:\d+", uuid, tifffile.tiffcomment(path))
        tifffile.tiffcomment(path, xml)
    assert values(tmp_path.iterdir()) == [[0], [10], [20]]
    assert values([tmp_path / "w1z0.ome.tif"], Reading(series=3), [tmp_path / "w1z0.ome.tif"]) == [[20]]


def test_an_ome_file_that_claims_a_huge_stack_is_refused(tmp_path):
    write_set(tmp_path, 1, 1)
    path = tmp_path / "w0z0.ome.tif"
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace('SizeZ="1"', 'SizeZ="2000000000"'))
    with pytest.raises(BayesBrushError, match="claims"):
        open_image(path)

from dataclasses import replace

import numpy as np
import pytest
import tifffile

import bayesbrush as bb
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.channels import Channels, table_channels
from bayesbrush.data.conforming import conformed
from bayesbrush.data.image import ArrayImage, Metadata, as_image
from bayesbrush.data.stacks import array_stack, planes_of

PIXELS = np.random.default_rng(0).integers(1, 256, (20, 30, 4), np.uint8)


def named(names, order=range(4)):
    return ArrayImage(PIXELS[..., list(order)[: len(names)]], metadata=Metadata(channel_names=tuple(names)))


@pytest.mark.parametrize("names", [("DAPI", "GFP", "Cy3", "Cy5"), ("blue", "green", "red", "")])
@pytest.mark.parametrize("order", [(2, 1, 0, 3), (3, 0, 1, 2)])
def test_named_channels_in_another_order_are_put_back(names, order):
    shuffled = named([names[place].upper() for place in order], order)
    np.testing.assert_array_equal(conformed(shuffled, named(names).channels), PIXELS)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (("DAPI", "GFP"), ("DAPI", "Cy5")),
        (("DAPI",), ("GFP",)),
        (("DAPI", "GFP"), ("DAPI", "GFP", "Cy5")),
        (("red", "", ""), ("", "", "red")),
        (("well1_DAPI", "well1_GFP"), ("well2_DAPI", "well2_Cy5")),
    ],
)
def test_channels_that_cannot_be_paired_for_certain_are_refused(trained, given):
    with pytest.raises(BayesBrushError, match=r"b\.tif has .* the channels differ"):
        conformed(named(given), named(trained).channels, "b.tif")


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (("c:1/2 - well1.czi #1", "c:2/2 - well1.czi #1"), ("", "")),
        (("c:1/2 - well1.czi #1", "c:2/2 - well1.czi #1"), ("DAPI", "GFP")),
        (("C1-well1.tif", "C2-well1.tif"), ("C1-plate 2 b.tif", "C2-plate 2 b.tif")),
        (("well1_DAPI.tif\n<MetaData>", "well1_GFP.tif\n<Meta>"), ("well2_DAPI.tif", "well2_GFP.tif")),
        (("A01_w1F3A9.TIF", "A01_w27C01.TIF"), ("B02_w1D4E2.TIF", "B02_w2990B.TIF")),
        (("well1.czi", "GFP"), ("well2.czi", "GFP")),
        (("red", "", ""), ("red", "", "")),
        (("red", "green", "blue"), ("red", "", "blue")),
    ],
)
def test_names_that_hold_the_files_name_or_are_missing_do_not_refuse(trained, given):
    image = named(given)
    assert conformed(image, Channels(named(trained).channels.names, "8-bit", 255, named=True)) is image


def test_grey_saved_as_rgb_fits_a_grey_model_and_the_other_way_round():
    grey, tripled = ArrayImage(PIXELS[..., :1]), ArrayImage(PIXELS[..., [0, 0, 0]])
    np.testing.assert_array_equal(conformed(tripled, grey.channels), grey)
    np.testing.assert_array_equal(conformed(grey, tripled.channels), tripled)
    for image, other in (grey, ArrayImage(PIXELS[..., :3])), (ArrayImage(PIXELS[..., :3]), grey):
        with pytest.raises(BayesBrushError, match="channels differ"):
            conformed(image, other.channels)


def test_colour_in_a_later_plane_of_a_grey_stack_is_refused():
    pixels = np.stack([PIXELS[..., [0, 0, 0]]] * 2)
    pixels[1, 5, 5, 0] += 1
    later = conformed(array_stack(pixels), ArrayImage(PIXELS[..., 0]).channels).at_plane({"Z": 1})
    with pytest.raises(BayesBrushError, match="colour in places"):
        later.read(Box(0, 0, 9, 9))


def test_a_blank_or_dim_plane_fits_as_its_float_stack_does():
    first = array_stack(PIXELS[None] * np.array([0, 1e-4, 1, 1e-3]).reshape(4, 1, 1, 1))
    for trained, given in np.ndindex(4, 4):
        plane = first.at_plane({"Z": given})
        assert conformed(plane, first.at_plane({"Z": trained}).channels) is plane
    dim = first.at_plane({"Z": 1})
    assert conformed(dim, replace(dim.channels, peak=dim.peak)) is dim
    with pytest.raises(BayesBrushError, match="scales differ"):
        conformed(array_stack(PIXELS[None].repeat(2, 0) / 255.0), first.channels)


def test_every_plane_of_a_conformed_stack_is_conformed_and_keeps_its_token():
    pixels = np.random.default_rng(1).integers(0, 256, (2, 150, 4, 5, 2), np.uint8)
    stack = array_stack(pixels, "TZ", metadata=Metadata(channel_names=("GFP", "DAPI")))
    image = conformed(stack, named(["DAPI", "GFP"]).channels)
    tokens = [image.at_plane(plane).token for plane in planes_of(image)]
    assert len(set(tokens)) == 300
    assert tokens == [image.at_plane(plane).token for plane in planes_of(image)]
    assert image.at_plane({"Z": 7}).plane == {"T": 0, "Z": 7}
    np.testing.assert_array_equal(image.at_plane({"T": 1, "Z": 7}), pixels[1, 7, ..., ::-1])


@pytest.mark.parametrize(
    ("shape", "expected"), [((3, 40, 50), {"size": (40, 50)}), ((3, 40, 50), {"channels": 3}), ((3, 9, 3000), {})]
)
def test_bands_first_is_told_to_transpose(shape, expected):
    with pytest.raises(BayesBrushError, match="transpose"):
        as_image(np.zeros(shape), **expected)


@pytest.mark.parametrize("shape", [(1, 500, 36), (3, 4, 200), (5, 5, 5)])
def test_tables_and_small_cubes_are_not_taken_for_bands_first(shape):
    assert as_image(np.zeros(shape), size=shape[:2], channels=shape[2]).shape == shape


def test_planes_that_were_taken_for_channels_are_refused_with_the_remedy(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.ones((7, 20, 30), np.uint8))
    with pytest.raises(bb.BayesBrushError, match=r"channels differ.*give the axes ZYX"):
        bb.fit_samples([1, 2, 8, 9], [1, 1, 2, 2]).classify(bb.read_image(tmp_path / "stack.tif"))


def test_a_tables_headings_put_an_images_named_channels_in_order():
    image = ArrayImage(np.arange(8.0).reshape(2, 2, 2), metadata=Metadata(channel_names=("B1", "B2")))
    fitted = conformed(image, table_channels(np.ones((1, 2)), ("b2", "b1")))
    assert np.asarray(fitted)[0, 0].tolist() == [1, 0]

"""Which of a run's images to look at first, and why."""

import msgspec
import numpy as np
import PIL.Image
import pytest
from scipy.stats import spearmanr

import bayesbrush as bb
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import ArrayImage, Metadata, as_image
from bayesbrush.evaluation.review import Review, review
from bayesbrush.model.settings import MODELS
from bayesbrush.predict.predictor import Predictor
from scenes import painted, scene, table_model
from shared_data import SHARED, needs_shared
from volumes import miou

FIRST, SECOND = (scene(60, 90, noise=8, seed=seed) for seed in range(2))
STAINED = np.where(np.arange(60)[:, None, None] < 18, np.array([250, 20, 250], np.uint8), SECOND.pixels)


def reviewed(model, pixels, **more):
    return review(Predictor(model, as_image(pixels)), **more)


def lit(gains):
    return (SECOND.pixels * np.array(gains)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return painted(FIRST.pixels, FIRST.truth, model=request.param, bins=8, adapt=False).model()


def test_quiet_on_the_painted_image_and_its_like(model):
    assert reviewed(model, FIRST.pixels) == Review(1.0, "painted", painted=True)
    alike = reviewed(model, SECOND.pixels)
    assert (alike.warnings, alike.lighting_shift) == ((), False)
    assert "not checked" in alike.reason


@pytest.mark.parametrize(
    ("gains", "words"), [(0.8, "darker than"), (1.25, "brighter than"), ((1, 0.94, 0.86), "another colour balance")]
)
def test_other_lighting_is_named(model, gains, words):
    found = reviewed(model, lit(gains))
    assert found.lighting_shift
    assert words in found.reason
    assert msgspec.json.decode(msgspec.json.encode(found), type=Review) == found


def test_lighting_that_adapt_allows_for_is_no_warning():
    assert reviewed(painted(FIRST.pixels, FIRST.labels, adapt=True).model(), lit(0.7)).warnings == ()


def test_something_never_painted_is_measured(model):
    found, alike = reviewed(model, STAINED), reviewed(model, SECOND.pixels)
    (warning,) = (warning for warning in found.warnings if warning.endswith("% unlike any class"))
    assert 25 <= int(warning.partition("%")[0]) <= 40
    assert found.trust < alike.trust
    assert not found.lighting_shift
    assert not alike.warnings


def test_blank_and_empty_images_come_first(model):
    assert reviewed(model, np.zeros((9, 9, 3), np.uint8)).reason == "blank: all one colour"
    assert reviewed(model, np.full((9, 9, 3), np.nan)) == Review(0.0, "holds no data", ("holds no data",))
    assert 0 <= reviewed(model, SECOND.pixels[:1, :2]).trust <= 1


def test_a_model_from_a_table():
    model = table_model(FIRST.pixels.reshape(-1, 3), FIRST.truth.ravel())
    assert not reviewed(model, SECOND.pixels).warnings
    assert "unlike any class" in reviewed(model, STAINED).reason


def test_another_pixel_size_in_any_unit():
    def sized(pixels, *size):
        return ArrayImage(pixels, metadata=Metadata(pixel_size=PixelSize(*size)))

    model = painted(sized(FIRST.pixels, 0.5, 0.5, "µm"), FIRST.labels, model="gaussian").model()
    assert not reviewed(model, sized(SECOND.pixels, 500, 500, "nm")).warnings
    found = reviewed(model, sized(SECOND.pixels, 2, 2, "µm"))
    assert found.warnings == ("pixels of 2 µm, where the painted images have 0.5 µm",)


@needs_shared
def test_the_blood_cells_that_are_mapped_worst_come_first():
    first, *others = sorted((SHARED / "studies/blood").iterdir())
    model = painted(first / "image.bmp", np.array(PIL.Image.open(first / "scribbles.png")), adapt=False).model()
    images = [bb.read_image(case / "image.bmp") for case in others]
    maps = map(bb.Classifier(model).classify, images)
    scores = [
        miou(found, np.array(PIL.Image.open(case / "truth.png"))) for found, case in zip(maps, others, strict=True)
    ]
    assert spearmanr([reviewed(model, image).trust for image in images], scores).statistic > 0.7

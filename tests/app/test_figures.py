"""The figures, judged by what matplotlib is given to draw and by the files that come out."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest

from bayesbrush import BayesBrushError
from bayesbrush._util.boxes import Box
from bayesbrush.analysis import Analysis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import table_channels
from bayesbrush.data.georeference import GroundAreas
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.projection import project_model, usual_axes
from bayesbrush.evaluation.replay import Replay
from bayesbrush.io.export.render import palette
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush_app.plots.classes import separability_bars, spectra
from bayesbrush_app.plots.feature_space import Layers, feature_space
from bayesbrush_app.plots.figure import encoded, render, save
from bayesbrush_app.plots.fit import em_fit
from bayesbrush_app.plots.gallery import model_figures
from bayesbrush_app.plots.paper import FigureOptions, paper_figure
from bayesbrush_app.plots.replay import replay_frame
from bayesbrush_app.plots.scale_bar import scale_bar
from scenes import blobs


def of_table(values, ids, names=(), **settings):
    project = with_classes(np.unique(ids).tolist(), Project(table_channels(values, names)))
    project = edits.add_loose(project, Samples.without_position(values, ids))
    return Analysis(edits.set_keywords(project, settings))


def with_classes(class_ids, project=None, name=""):
    project = project or Project()
    for class_id in class_ids:
        project = edits.add_class(project, name and f"{name} {class_id}", class_id)
    return project


def projected(analysis):
    return project_model(analysis.model(), analysis.training_set(), usual_axes(analysis.model()))


def drawn(drawing, size=(640, 400)):
    figures = []
    render(lambda figure: (drawing(figure), figures.append(figure)), size)
    return figures[0]


def labels(figure):
    return [text.get_text().strip() for text in figure.legends[0].get_texts()]


def stretch(axes):
    """Screen pixels to a unit across, over those to a unit up."""
    across, up = np.diff(axes.transData.transform([[0, 0], [1, 1]]), axis=0)[0]
    return across / up


@pytest.mark.parametrize("size", [(560, 230), (400, 700)])
def test_features_in_one_unit_get_equal_axes(size):
    analysis = of_table(*blobs(), model="mixture", covariance="spherical", components=2)
    project, projection = analysis.project, projected(analysis)
    replay = replay_frame(project, Replay(analysis.training_set(), project.settings), 5, None, analysis.features)
    for drawing in feature_space(project, projection), em_fit(project, analysis.model(), projection), replay:
        for axes in drawn(drawing, size).axes:
            assert stretch(axes) == pytest.approx(1, abs=0.01)


def test_features_in_unlike_units_fill_the_plot_and_say_so():
    values, ids = blobs()
    analysis = of_table(values * [1, 1000], ids, model="gaussian")
    (axes,) = drawn(feature_space(analysis.project, projected(analysis))).axes
    assert stretch(axes) > 100
    assert "differ in scale" in axes.get_title("left")


def test_em_is_shown_before_and_after_with_the_samples_and_typed_means():
    analysis = of_table(*blobs(count=20), model="mixture", start_means={1: [[30, 40], [70, 60]]})
    before, after = drawn(em_fit(analysis.project, analysis.model(), projected(analysis))).axes

    def marked(axes, shape):
        return np.vstack([line.get_xydata() for line in axes.lines if line.get_marker() == shape]).tolist()

    assert len(marked(before, "o")) == len(marked(after, "o")) == 120
    assert marked(before, "X") == marked(after, "X") == [[30, 40], [70, 60]]
    assert [30, 40] in marked(before, "P")
    assert [30, 40] not in marked(after, "P")


def test_a_histograms_empty_cells_are_blank():
    values = np.array([[0, 0], [1, 1], [9, 9], [10, 10.0]])
    analysis = of_table(values, np.array([1, 1, 2, 2]), model="histogram", bins=2)
    drawing = feature_space(analysis.project, projected(analysis))
    picture = render(drawing, (500, 400))

    def colour_at(x, y):
        (left, bottom, right, top), (x0, y0, x1, y1) = picture.frame, picture.limits
        return tuple(
            picture.rgba[int(np.interp(y, (y0, y1), (bottom, top))), int(np.interp(x, (x0, x1), (left, right)))]
        )

    assert colour_at(2, 8) == colour_at(8, 2) == colour_at(-0.5, 3) == (255,) * 4
    assert len({colour_at(3, 3), colour_at(7, 7), (255,) * 4}) == 3
    assert labels(drawn(drawing))[-1] == "No data"


def test_test_points_are_drawn_where_they_lie():
    values, ids = blobs(count=10)
    test = Samples.without_position(values[:5] + 100, ids[:5])
    analysis = of_table(values, ids, model="gaussian").edited(lambda project: replace(project, test=test))
    layers = Layers(training=False, test=True)
    (axes,) = drawn(feature_space(analysis.project, projected(analysis), layers=layers)).axes
    (points,) = [line.get_xydata() for line in axes.lines if line.get_marker() == "o"]
    np.testing.assert_allclose(points, test.values)
    assert axes.get_xlim()[1] > points[:, 0].max()


def test_the_replay_gives_the_posteriors_parameters():
    values, ids = np.array([[4.0, 8], [20, 20]]), np.array([1, 2])
    analysis = of_table(values, ids, model="bayesian", prior_mean=[0, 0], prior_beta=1, prior_nu=5, prior_alpha=2)
    replay = Replay(analysis.training_set(), analysis.project.settings)
    frames = [labels(drawn(replay_frame(analysis.project, replay, n, None, analysis.features))) for n in (0, 1)]
    first, second = ([" ".join(label.split()) for label in frame] for frame in frames)
    assert first[0] == "Class 1 m = (0, 0) β = 1 ν = 5 α = 2"
    assert second == ["Class 1 m = (2, 4) β = 2 ν = 6 α = 3", first[1]]


def test_spectra_follow_the_wavelengths_with_one_standard_deviation():
    values, ids = blobs(size=4)
    analysis = of_table(values, ids, ("900 nm", "450 nm", "550 nm", "650 nm"), model="naive")
    (axes,) = drawn(spectra(analysis.project, analysis.training_set())).axes
    own = values[ids == 1][:, [1, 2, 3, 0]]
    np.testing.assert_allclose(axes.lines[0].get_xydata().T, [[450, 550, 650, 900], own.mean(axis=0)])
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        max(own.mean(0) + own.std(0, ddof=1))
    )


def test_sixteen_classes_are_all_named_within_a_small_plot():
    ids = np.repeat(np.arange(1, 17), 12)
    analysis = of_table(np.random.default_rng(0).normal(ids[:, None], 1, (len(ids), 5)), ids, model="naive")
    project, size = analysis.project, (560, 230)
    for drawing in feature_space(project, projected(analysis)), spectra(project, analysis.training_set()):
        figure = drawn(drawing, size)
        assert labels(figure) == project.names(project.class_ids)
        box = figure.legends[0].get_window_extent()
        assert (box.y0 >= 0, box.y1 <= 230, box.x0 > figure.axes[0].get_window_extent().x1) == (True,) * 3
    assert "of 120 pairs" in drawn(separability_bars(project, analysis.validate()), size).get_suptitle()


@pytest.mark.parametrize("model", ["auto", "mixture", "bayesian", "histogram"])
@pytest.mark.parametrize(("size", "classes"), [(1, 1), (1, 8), (4, 3)])
def test_every_figure_is_drawn_from_one_click_a_class(model, size, classes):
    ids = np.arange(1, classes + 1)
    analysis = of_table(np.random.default_rng(0).normal(size=(classes, size)), ids, model=model, bins=3)
    project, training = analysis.project, analysis.training_set()
    prior = replay_frame(project, Replay(training, project.settings), 0, None, analysis.features)
    for drawing in *model_figures(analysis, analysis.validate()).values(), spectra(project, training), prior:
        assert render(drawing, (400, 200)).rgba[..., :3].min() < 100


def paper(actions, pixel_size=None, project=None, **options):
    pixels = np.random.default_rng(0).integers(0, 256, (*actions.shape, 3), np.uint8)
    project = project or with_classes([1, 2])
    return paper_figure(project, ArrayImage(pixels), ClassMap.of(actions), pixel_size, FigureOptions(**options))


def as_png(page):
    return np.asarray(PIL.Image.open(io.BytesIO(encoded(page.drawing, "png", page.size, page.dpi))).convert("RGB"))


HALVES = np.repeat([[1, 2]], 100, axis=1).repeat(50, axis=0).astype(np.uint8)


def test_a_paper_figure_has_the_width_asked_for_in_every_format(tmp_path):
    for kind in "png", "svg", "pdf":
        save(paper(HALVES, width_mm=127, dpi=200), tmp_path / f"figure.{kind}")
    with PIL.Image.open(tmp_path / "figure.png") as picture:
        assert (picture.width, round(picture.info["dpi"][0])) == (1000, 200)
    assert ElementTree.parse(tmp_path / "figure.svg").getroot().get("width") == "360pt"
    assert re.search(rb"/MediaBox \[ 0 0 360 ", (tmp_path / "figure.pdf").read_bytes())
    with pytest.raises(BayesBrushError, match="must end in"):
        save(paper(HALVES), tmp_path / "figure.jpg")


@pytest.mark.parametrize("box", [None, Box(7, 499, 301, 1300)])
def test_the_map_is_drawn_in_place_and_in_its_own_colours(box):
    actions = np.ones((600, 1400), np.uint8)
    actions[200:, 700:] = 2
    found = as_png(paper(actions, content="map", width_mm=50.8, dpi=100, legend=False, scale_bar=False, box=box))
    part = actions[box.slices()] if box else actions
    expected = np.asarray(PIL.Image.fromarray(part).resize(found.shape[1::-1], PIL.Image.Resampling.NEAREST))
    assert found.shape[0] / found.shape[1] == pytest.approx(part.shape[0] / part.shape[1], abs=0.01)
    assert (found == palette(with_classes([1, 2]))[expected]).all(axis=2).mean() > 0.98


def test_the_scale_bar_is_true_to_the_image_even_with_oblong_pixels():
    page = paper(HALVES, PixelSize(4, 8, "µm"), content="map", width_mm=101.6, dpi=200, legend=False)
    found = as_png(page)
    assert (found[:, 100] == found[0, 100]).all(axis=1).sum() == pytest.approx(400, abs=2)
    # The map is 800 µm and 800 dots wide.
    assert (found[402:, :210].max(axis=2) < 60).sum(axis=1).max() == pytest.approx(200, abs=1)
    assert b">200 \xc2\xb5m<" in encoded(page.drawing, "svg", page.size)


@pytest.mark.parametrize(
    ("most", "size", "pixels", "label"),
    [
        (170, None, 100, "100 px"),
        (0.3, None, 1, "1 px"),
        (2000, PixelSize(0.5, 0.5, "µm"), 2000, "1 mm"),
        (90, PixelSize(30, 30, "m"), 2000 / 30, "2 km"),
        (90, PixelSize(0.01, 0.01, "µm"), 50, "500 nm"),
        (90, PixelSize(3, 3, "ft"), 200 / 3, "200 ft"),
    ],
)
def test_scale_bars_are_round(most, size, pixels, label):
    assert scale_bar(most, size) == (pytest.approx(pixels), label)


def test_the_scale_bar_follows_the_ground_of_the_part_shown():
    size, widths = PixelSize(10, 10, "m"), np.array([[1, 1], [0.1, 0.1]])
    ground = GroundAreas(size, np.array([0, 99]), np.array([0, 99]), widths**2, widths)
    image = ArrayImage(np.zeros((100, 100), np.uint8), metadata=Metadata(pixel_size=size, ground_areas=ground))
    for box, label in (Box(0, 0, 10, 100), b">200 m<"), (Box(90, 0, 100, 100), b">20 m<"):
        page = paper_figure(Project(), image, None, size, FigureOptions("image", box=box))
        assert label in encoded(page.drawing, "svg", page.size)


def test_the_legend_holds_every_name_as_text_inside_the_page():
    actions = HALVES.copy()
    actions[0, :2] = 0, 255
    page = paper(
        actions, project=with_classes(range(1, 17), name="_a <very> long $name$ for a kind of land"), width_mm=50
    )
    texts = drawn(page.drawing, page.size).axes[0].texts
    shown = [" ".join(text.get_text().split()) for text in texts]
    assert shown[-3:] == ["_a <very> long $name$ for a kind of land 16", "Reject (unsure)", "No data"]
    corners = np.array([text.get_window_extent().extents for text in texts])
    assert corners.min() >= 0
    assert corners[:, 2].max() <= page.size[0]


@pytest.mark.parametrize(
    "options",
    [
        {"width_mm": float("nan")},
        {"dpi": 5},
        {"content": "x"},
        {"box": Box(90, 0, 99, 9)},
        {"width_mm": 1000, "dpi": 1200},
    ],
)
def test_a_figure_that_cannot_be_made_is_refused(options):
    with pytest.raises(BayesBrushError):
        paper(HALVES, **options)

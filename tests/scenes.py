"""Small synthetic images with a known truth, and projects painted on them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.analysis import Analysis
from bayesbrush.data.channels import table_channels
from bayesbrush.data.image import Image, as_image
from bayesbrush.data.reading import Reading
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.sampling import SampledMap, draw_points
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.project.project_images import file_entry
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model, prepare
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels
from bayesbrush.project.training import Trainer

CLASS_IDS = (1, 3, 7)  # with gaps, so that an id mistaken for a position shows
COLOURS = np.array([[70, 150, 60], [170, 110, 50], [110, 120, 170]])


class Scene(NamedTuple):
    pixels: Array  # (H, W, 3) uint8
    truth: Array
    labels: Array  # four strokes a class


def scene(height: int = 48, width: int = 72, noise: float = 14.0, seed: int = 0) -> Scene:
    """Three upright bands with wavy borders."""
    y, x = np.mgrid[:height, :width]
    band = np.clip(3 * (x / width + 0.03 * np.sin(9 * y / height + seed)), 0, 2).astype(int)
    pixels = COLOURS[band] + np.random.default_rng(seed).normal(0, noise, (height, width, 3))
    truth = np.array(CLASS_IDS, np.uint8)[band]
    painted = np.isin(y, (np.arange(8) // 2 * 2 + 1) * height // 8 + np.arange(8) % 2)
    painted &= np.abs(3 * x / width % 1 - 0.5) < 0.25
    return Scene(pixels.clip(0, 255).round().astype(np.uint8), truth, truth * painted)


def blobs(size: int = 2, count: int = 200, seed: int = 0) -> tuple[Array, Array]:
    """Samples and class ids of three correlated, overlapping Gaussians of unequal counts."""
    rng, counts = np.random.default_rng(seed), [count, count + 20, count + 40]
    shapes = np.eye(size) + rng.normal(0, 0.3, (3, size, size))
    parts = [
        50 + rng.normal(0, 6, size) + rng.normal(0, 4, (n, size)) @ shape
        for n, shape in zip(counts, shapes, strict=True)
    ]
    return np.concatenate(parts), np.repeat(CLASS_IDS, counts)


def table_training(values: Array, class_ids: Array, settings: Settings) -> TrainingSet:
    samples = Samples.without_position(values.astype(np.float64), class_ids)
    return prepare(samples, table_channels(values), settings, {}, FeatureStore())


def table_model(values: Array, class_ids: Array, **given: Any) -> Model:
    settings = Settings(**given)
    return fit_model(table_training(values, class_ids, settings), settings)


class Painted(NamedTuple):
    project: Project
    images: dict[int, Image]

    def model(self) -> Model:
        return Trainer().model(self.project, self.images)

    def analysis(self) -> Analysis:
        """With every image in memory."""
        images = tuple(replace(entry, embedded=self.images.get(entry.id)) for entry in self.project.images)
        return Analysis(replace(self.project, images=images))

    def with_image(self, source: Path | Image | Array, labels: Array) -> "Painted":
        """With one more image, from a file or from memory, and any classes that its labels add."""
        if isinstance(source, Path):
            image = open_image(source)
            project = edits.add_entry(self.project, file_entry(image, source, Reading()), image.channels)
        else:
            image = as_image(source)
            project = edits.add_image(self.project, image, Path("unsaved.png"))
        for class_id in np.setdiff1d(labels, [0, *project.class_ids]).tolist():
            project = edits.add_class(project, class_id=class_id)
        image_id = project.images[-1].id
        return Painted(edits.paint(project, image_id, Labels.from_map(image, labels)), self.images | {image_id: image})


def painted(source: Path | Image | Array, labels: Array, **settings: Any) -> Painted:
    """A project whose image has the id 1."""
    return Painted(edits.change_settings(Project(), **settings), {}).with_image(source, labels)


def points_on(predictor, loss, per_stratum, seed):
    class_map = ClassMap.of(predictor.whole_map(loss))
    sampled = SampledMap(class_map.bounds, class_map.counts, class_map.counts, lambda: class_map.read)
    return draw_points([sampled], per_stratum, seed, "")

"""The sample projects: two painted photos, and two generated tables."""

import json
from itertools import pairwise

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.analysis import Analysis
from bayesbrush.data.channels import table_channels
from bayesbrush.data.samples import Samples
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels
from bayesbrush.project.shapes import brush_segment, merged
from bayesbrush_assets import FOLDER

TITLES = {
    "tissue": "Stained tissue",
    "coffee": "Coffee cup",
    "gaussians": "Three Gaussians (a table)",
    "bands": "Curved bands (a table)",
}
_BRUSH = 5


def example(name: str) -> Analysis:
    if name == "gaussians":
        return Analysis(_three_gaussians())
    if name == "bands":
        return Analysis(_curved_bands())
    described = json.loads((FOLDER / "samples.json").read_bytes())[name]
    analysis = Analysis().with_image(FOLDER / "images" / described["image"])
    project, image = analysis.project, analysis.images[1]
    for class_id, entry in enumerate(described["classes"], 1):
        lines = (pairwise(zip(stroke[::2], stroke[1::2], strict=True)) for stroke in entry["strokes"])
        pixels = merged([brush_segment(start, end, _BRUSH, image.bounds) for line in lines for start, end in line])
        project = edits.add_class(project, entry["name"], class_id, image=image)
        project = edits.paint(project, 1, Labels.read(image, pixels, class_id))
    return analysis.of(project)


def _three_gaussians() -> Project:
    rng = np.random.default_rng(0)
    recipes = (50, (45, 25), [[3, 0], [0, 8]]), (60, (35, 40), [[5, 3], [3, 7]]), (70, (30, 25), [[7, -5], [-5, 7]])
    classes = [mean + rng.standard_normal((count, 2)) @ np.array(root) for count, mean, root in recipes]
    # The prior is worth one sample, and lies among the classes, so that the replay shows each of them leaving it.
    prior = {"prior_mean": (35, 30), "prior_beta": 1, "prior_nu": 4, "prior_scatter": ((100,),), "priors": "samples"}
    return edits.change_settings(_with_table(_empty_table(classes), classes), model="bayesian", **prior)


def _curved_bands() -> Project:
    rng = np.random.default_rng(0)
    classes = []
    for arm in range(3):
        along = rng.uniform(0, 1, 1000)
        angle, radius = 2 * np.pi * arm / 3 + 3.6 * along, 2 + 7 * along
        classes.append(
            radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.6, (1000, 2))
        )
    project = _with_table(_empty_table(classes), [points[:500] for points in classes])
    project = _with_table(project, [points[500:] for points in classes], as_test=True)
    return edits.change_settings(project, model="mixture", components=3)


def _empty_table(classes: list[Array]) -> Project:
    project = Project(table_channels(np.concatenate(classes), ("x₁", "x₂")))
    for _ in classes:
        project = edits.add_class(project)
    return project


def _with_table(project: Project, classes: list[Array], as_test: bool = False) -> Project:
    class_ids = np.repeat(project.class_ids, [len(points) for points in classes])
    return edits.add_loose(project, Samples.without_position(np.concatenate(classes), class_ids), as_test)

"""Files of known answers, whose classes must already be the project's."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import part_of_progress
from bayesbrush.data.channels import table_channels
from bayesbrush.data.image import Plane
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.map_check import Truth, map_signature
from bayesbrush.evaluation.validation import against_truth
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush.project.imports import FoundLabels, conformed, match_classes, placed
from bayesbrush.project.labels import require_same_size
from bayesbrush.project.training import Images


def read_test_table(project: Project, path: Path, images: Images) -> Samples:
    table = conformed(project, read_sample_table(path))
    if project.channels:
        project.channels.require_match(table_channels(table.values, table.feature_names), path.name)
    return placed(project, table, match_classes(project, table.classes, create=False)[1][table.members], images)


def against_labels(project: Project, truth: FoundLabels, name: str, predict: Callable[[Plane], Predictor]) -> Truth:
    """The map of each plane that `truth` labels, against those labels."""
    if not any(len(labels.indices) for labels in truth.planes):
        raise BayesBrushError(f"{name} has no labelled pixels.")
    class_ids, parts = match_classes(project, truth.classes, create=False)[1], []
    for number, labels in enumerate(truth.planes):
        with part_of_progress(number / len(truth.planes), 1 / len(truth.planes)):
            predictor = predict(labels.plane)
            require_same_size(predictor.image, labels.size)
            parts.append(against_truth(predictor, project.loss, labels.indices, class_ids[labels.members]))
    pixels = np.sum([np.bincount(class_ids[labels.members], minlength=256) for labels in truth.planes], axis=0)
    confusion = replace(parts[0], counts=np.sum([part.counts for part in parts], axis=0))
    return Truth(confusion, pixels, map_signature(project))

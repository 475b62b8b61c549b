"""Files of known answers, whose classes must already be the project's."""

from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.channels import table_channels
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.validation import against_truth
from bayesbrush.io.labels.label_files import read_labels
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush.project.imports import conformed, match_classes
from bayesbrush.project.labels import require_same_size


def read_test_table(project: Project, path: Path) -> Samples:
    table = conformed(project, read_sample_table(path))
    if project.channels:
        project.channels.require_match(table_channels(table.values, table.feature_names), path.name)
    return Samples.without_position(table.values, match_classes(project, table.classes, create=False)[1][table.members])


def against_truth_file(project: Project, predictor: Predictor, path: Path, zero_is_class: bool) -> Confusion:
    found = read_labels(path, predictor.image.shape[:2], zero_is_class)
    require_same_size(predictor.image, found.size)
    if not len(found.indices):
        raise BayesBrushError(f"{path.name} has no labelled pixels.")
    class_ids = match_classes(project, found.classes, create=False)[1]
    return against_truth(predictor, project.loss, found.indices, class_ids[found.members])

"""Models compared on a test table, sweeps, and which classes are mistaken for which."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import recall_score

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.data.channels import table_channels
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.compare import accuracy_table, bin_counts, component_counts
from bayesbrush.evaluation.separability import mistaken_pairs, separability
from bayesbrush.evaluation.validation import validate
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.training import Trainer
from scenes import blobs, painted


def table(values, ids, test=None, **settings):
    project = Project(table_channels(values))
    for class_id in np.unique(ids).tolist():
        project = edits.add_class(project, class_id=class_id)
    project = edits.add_loose(project, Samples.without_position(values, ids))
    return Analysis(replace(edits.set_keywords(project, settings), test=test and Samples.without_position(*test)))


@pytest.mark.parametrize(
    ("sweep", "model", "setting"), [(bin_counts, "histogram", "bins"), (component_counts, "mixture", "components")]
)
def test_a_sweep_gives_each_classs_accuracy_on_the_samples_and_the_test_table(sweep, model, setting):
    values, ids = blobs()
    parts = (values[::2], ids[::2]), (values[1::2], ids[1::2])
    analysis = table(*parts[0], test=parts[1], start_means={1: [[50, 50]]})
    headings, *rows = accuracy_table(analysis.project, list(analysis.compare(sweep([2, 5]))))
    assert headings[:4] == ["Model", "All: training", "All: test", "Class 1: training"]
    for count, row in zip([2, 5], rows, strict=True):
        classifier = bb.fit_samples(*parts[0], model=model, **{setting: count})
        for column, (points, truth) in enumerate(parts, 1):
            found = classifier.classify(points[None])[0]
            assert row[column::2] == pytest.approx([np.mean(found == truth), *recall_score(truth, found, average=None)])


@pytest.mark.parametrize("count", [0, 2.5, 999])
def test_a_sweep_refuses_a_count_that_cannot_be(count):
    with pytest.raises(bb.BayesBrushError, match="bins"):
        bin_counts([4, count])


def test_a_rare_class_is_named_and_the_rest_are_compared():
    values, ids = blobs(count=30)
    ids[0] = 9
    (found,) = table(values, ids).compare(bin_counts([4]))
    assert "too few samples to test Class 9" in found.tested.method


def test_the_share_mistaken_between_two_gaussians_is_the_bayes_error():
    ids = np.repeat([1, 2, 3], 4000)
    values = np.random.default_rng(0).normal(np.array([0, 0, 2, 50])[ids, None])
    worst, *others = mistaken_pairs(table(values, ids, model="gaussian").validate())
    assert ({worst.class_id, worst.taken_for}, [one.share for one in others]) == ({1, 2}, [0, 0])
    assert worst.share == pytest.approx(stats.norm.cdf(-1), abs=0.015)


def test_two_classes_painted_on_one_texture_are_not_called_separable():
    pixels, labels = np.random.default_rng(0).normal(128, 20, (200, 200, 3)), np.zeros((200, 200), np.uint8)
    for turn in range(8):
        labels[20 + 22 * turn, 40 + 90 * (turn // 2 % 2) :][:25] = 1 + turn % 2
    work, trainer = painted(pixels, labels), Trainer()
    assert mistaken_pairs(validate(trainer, *work))[0].share > 0.3
    assert separability(trainer.training_set(*work))[1, 2] < 0.3

"""Posteriors for samples whose truth is known, from models that did not see them wherever that is possible."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint, parallel_map, with_progress
from bayesbrush._util.words import listed
from bayesbrush.data.ids import NO_DATA
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.sample_maps import Trial, map_posteriors, posteriors_at
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.decision.risk import decide
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.folds import SLABS, Folds, image_folds, make_folds
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush.project.imports import lie_on
from bayesbrush.project.training import Images, Trainer

ESTIMATES = {
    "cross-validation": "Cross-validation",
    "images": "Hold out whole images",
    "split": "Seeded half split",
    "test": "Test table",
    "training": "Training samples",
}
MAP = "map"  # the estimate that tests no samples: see forecast.py
_TRAINING = "Training accuracy, which flatters"


@dataclass(frozen=True, eq=False)
class Tested:
    samples: Samples
    posteriors: Array  # (K, n)
    outcome_ids: tuple[int, ...]
    method: str
    held_out: bool = True

    def actions(self, loss: LossMatrix) -> Array:
        return decide(self.posteriors, for_classes(loss, self.outcome_ids))

    def confusion(self, loss: LossMatrix) -> Confusion:
        return Confusion.of(self.actions(loss), self.samples.class_ids, loss, self.method)


def usual_estimate(project: Project) -> str:
    return "cross-validation" if project.test is None else "test"


def validate(trainer: Trainer, project: Project, images: Images, estimate: str = "cross-validation") -> Tested:
    """One of ESTIMATES. Where the samples are too few for it, training accuracy, and the method says so."""
    model = trainer.model(project, images)
    if estimate == "test":
        if project.test is None:
            raise BayesBrushError("The project has no test table.")
        return on_table(model, project.test, trainer.samples(project), images, trainer.store)
    training, settings = trainer.training_set(project, images), project.settings
    samples, store = training.samples, trainer.store
    folds = image_folds(samples) if estimate == "images" else make_folds(samples, settings.seed)
    if estimate == "training" or folds is None:
        alone = f"every class is in one {'run of neighbouring planes' if samples.slabs else 'image'} only"
        reason = alone if estimate == "images" else "too few samples to hold any out"
        method = _TRAINING if estimate == "training" else f"{_TRAINING}: {reason}"
        tested = on_training(model, training, images, store, method)
    elif estimate == "split":
        chosen = folds.tested & (folds.numbers % 2 == 1)
        posteriors = map_posteriors(
            [Trial.without(chosen, training.subset(~chosen), settings)], training, images, store
        )[:, chosen]
        tested = Tested(samples[chosen], posteriors, model.outcome_ids, f"Test on a seeded half of the {folds.unit}")
    else:
        tested = cross_validate(training, settings, folds, images, store)
    remarks = []
    if len(samples) < (total := int(training.counts.sum())):
        remarks.append(f"on {len(samples):,} of {total:,} samples")
    if tested.held_out and folds and folds.untested:
        lack = "in one image only" if estimate == "images" else "too few samples to hold out"
        remarks.append(f"not tested, {lack}: {listed(project.names(folds.untested))}")
    if lost := [entry.name for entry in project.images if entry.id in training.without_texture]:
        remarks.append(f"by colour alone in {listed(lost)}, for want of the image")
    absent = [entry.name for entry in project.painted if entry.id not in images and entry.name not in lost]
    if absent and not model.per_pixel:
        remarks.append(f"unsmoothed in {listed(absent)}, for want of the image")
    return replace(tested, method=f"{tested.method} ({'; '.join(remarks)})") if remarks else tested


def cross_validate(
    training: TrainingSet, settings: Settings, folds: Folds, images: Images, store: FeatureStore
) -> Tested:
    trials = []
    for number in folds.turns:
        checkpoint()
        held_out = folds.numbers == number
        if folds.unit in ("images", SLABS):
            rest = training.without_images(set(training.samples.image_ids[held_out].tolist()), keeping=~folds.tested)
        else:
            rest = training.subset(~held_out)
        trials.append(Trial.without(held_out, rest, settings))
    posteriors = map_posteriors(trials, training, images, store)[:, folds.tested]
    method = f"Cross-validated on {len(trials)} folds of {folds.unit}"
    return Tested(training.samples[folds.tested], posteriors, trials[0].model.outcome_ids, method)


def on_training(model: Model, training: TrainingSet, images: Images, store: FeatureStore, method: str) -> Tested:
    """The strokes are not laid on this map, or every sample would be right for having been painted."""
    trial = Trial(model, np.ones(len(training.samples), bool))
    return Tested(training.samples, map_posteriors([trial], training, images, store), model.outcome_ids, method, False)


def on_table(model: Model, samples: Samples, painted: Samples, images: Images, store: FeatureStore) -> Tested:
    """A row that lies on one of the images is judged by the map there, and any other by its own values."""
    posteriors, method = model.pixel_posteriors(samples.values.T), "Test on a separate table"
    alone = np.ones(len(samples), bool)
    for image_id in (image_id for image_id in samples.images if image_id in images):
        image, rows = images[image_id], np.flatnonzero(samples.image_ids == image_id)
        rows = rows[lie_on(image, samples.x[rows], samples.y[rows], samples.values[rows])]
        x, y, width = samples.x[rows], samples.y[rows], image.shape[1]
        # A row on a stroke must not be right for having been painted.
        others = painted[~np.isin(painted.y * width + painted.x, y * width + x)] if model.obeys_strokes else None
        predictor = Trial(model, alone, others).predictor(image_id, image, store)
        posteriors[:, rows], alone[rows] = posteriors_at([predictor], np.ones((1, len(rows)), bool), x, y), False
    if alone.any() and not model.per_pixel:
        rows_named = "its rows" if alone.all() else f"{alone.sum():,} of its {len(alone):,} rows"
        method += f" ({rows_named} lie on no image of the project, so only their colour was scored, and not the map)"
    return Tested(samples, posteriors, model.outcome_ids, method)


def against_truth(predictor: Predictor, loss: LossMatrix, indices: Array, truth: Array) -> Confusion:
    """The map against a ground truth, given as flat indices and their class ids.

    Pixels that the map has from the user's hand are left out. If all are, the model's own answers are scored.
    """
    method = "Against every pixel of a ground-truth mask"
    by_hand = np.zeros(len(indices), bool)
    for painting in filter(None, predictor.hand_work):
        by_hand |= np.isin(indices, painting.indices)
    if by_hand.all():
        predictor = predictor.without_hand_work()
        method = f"{_TRAINING}: every pixel of the ground-truth mask was painted"
    elif by_hand.any():
        indices, truth, method = (
            indices[~by_hand],
            truth[~by_hand],
            "Against every unpainted pixel of a ground-truth mask",
        )
    usable, image = for_classes(loss, predictor.model.outcome_ids), predictor.image

    def count(found: tuple[Array, object, Array, Array]) -> Array:
        rows, columns = np.divmod(indices[found[0]], image.shape[1])
        cell = image.bounds.cell_at(int(rows[0]), int(columns[0]))
        actions = predictor.actions(cell, usable)[rows - cell.top, columns - cell.left]
        return Confusion.of(actions[actions != NO_DATA], truth[found[0]][actions != NO_DATA], loss, "").counts

    cells = image.cells(indices)
    counts = sum(with_progress(parallel_map(count, cells), len(cells)), np.zeros(loss.costs.shape, np.int64))
    return Confusion(counts, loss, method)

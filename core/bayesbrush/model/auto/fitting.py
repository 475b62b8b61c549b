"""Fitting `auto`'s stages, in their order."""

from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.auto import constants as defaults
from bayesbrush.model.auto.calibration import fit_temperature, least_log_loss
from bayesbrush.model.auto.constants import Constants
from bayesbrush.model.auto.densities import DensityFitter
from bayesbrush.model.auto.experts import Experts
from bayesbrush.model.auto.lighting import CautiousReference
from bayesbrush.model.auto.model import AutoModel
from bayesbrush.model.auto.preparing import MOST_UNLABELLED
from bayesbrush.model.auto.refinement import fit_refinement, trust_in
from bayesbrush.model.auto.self_training import self_trained
from bayesbrush.model.auto.training_set import AutoTrainingSet, Context
from bayesbrush.model.auto.width import smoothing_for_widths
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.folds import make_folds
from bayesbrush.model.settings import Settings

_SHARES_IN_DEPTH = (0.02, 0.15, 0.3, 0.5, 0.7, 0.85, 0.98)
_USUAL_SHARE_IN_DEPTH = 0.7
# In nats a sample. Strokes keep away from edges, so they flatter blurs, and a small gain on them is none.
_LEAST_GAIN_IN_DEPTH, _SAME_LOSS = 0.01, 0.003


def fit_auto(training: AutoTrainingSet, settings: Settings) -> AutoModel:
    constants = defaults.CONSTANTS  # looked up now, so that a benchmark can put others in its place
    if (context := training.usable_context) is None:
        return _by_colour(replace(training, context=None), settings, constants)
    samples, features, unlabelled = training.samples[context.known], context.features[context.known], context.unlabelled
    if len(unlabelled) > MOST_UNLABELLED:
        unlabelled = unlabelled[np.random.default_rng(settings.seed).permutation(len(unlabelled))[:MOST_UNLABELLED]]
    fitter = DensityFitter(training, unlabelled if len(unlabelled) else features, constants)
    if context.texture.in_depth:
        fitter = replace(fitter, share_in_depth=_share_in_depth(fitter, context, settings.seed))
    experts, unlabelled, shares = self_trained(fitter, unlabelled, bool(settings.something_else))

    network = None
    if constants.steps:
        inputs, sizes = np.concatenate([features, unlabelled]), context.sizes[context.known]
        scores = experts.scores(np.ascontiguousarray(inputs.T))
        network = fit_refinement(samples, sizes, inputs, scores, shares, fitter.units, constants, settings.seed)
    model = _model(training, settings, experts, fitter.typical, constants)
    trust = trust_in(samples, constants)
    temperature, edge_weight = constants.temperature.at(trust), constants.edge_weight.at(trust)
    model = replace(model, texture=context.texture, network=network, temperature=temperature, edge_weight=edge_weight)
    if settings.smoothing is not None:
        return model
    windowed = context.window_numbers >= 0
    windows = context.windows[context.window_numbers[windowed]]
    rows = np.searchsorted(model.class_ids, training.samples.class_ids[windowed])
    return replace(model, smoothing=smoothing_for_widths(model.evidence, windows, rows, model.emphasis, constants))


def _by_colour(training: AutoTrainingSet, settings: Settings, constants: Constants) -> AutoModel:
    """Here a held-out sample is judged exactly as the map judges a pixel, so the temperature is fitted on those."""
    fitter, temperature = DensityFitter(training, training.features, constants), 1.0
    if folds := _held_out(fitter, np.ones(len(training.samples), bool), settings.seed):
        scores = np.hstack([experts.scores(training.features[held].T) for experts, held in folds])
        tested = training.samples[np.concatenate([held for _, held in folds])]
        truth = np.searchsorted(training.samples.classes, tested.class_ids)
        temperature = fit_temperature(scores, truth, len(np.unique(tested.strokes)))
    return replace(_model(training, settings, fitter.fit(), training.typical, constants), temperature=temperature)


def _share_in_depth(fitter: DensityFitter, context: Context, seed: int) -> float:
    """How much of context's say the blurs in depth get: whatever predicts held-out strokes best.

    Faint things in noise show only in such blurs, and classes of one brightness only in their texture.
    """
    if not (folds := _held_out(fitter, context.known, seed)):
        return _USUAL_SHARE_IN_DEPTH
    samples = fitter.training.samples
    truth = np.searchsorted(samples.classes, samples.class_ids[np.concatenate([held for _, held in folds])])

    def loss(share: float) -> float:
        scores = [experts.with_share_in_depth(share).scores(context.features[held].T) for experts, held in folds]
        return least_log_loss(np.hstack(scores), truth)

    losses = np.array(list(map(loss, _SHARES_IN_DEPTH)))
    if losses[0] - losses.min() < _LEAST_GAIN_IN_DEPTH:
        return _SHARES_IN_DEPTH[0]
    # Of shares that the strokes cannot tell apart, the largest leans most on the simpler expert.
    return _SHARES_IN_DEPTH[int(np.flatnonzero(losses < losses.min() + _SAME_LOSS)[-1])]


def _held_out(fitter: DensityFitter, testable: Array, seed: int) -> list[tuple[Experts, Array]]:
    """For each fold of strokes, the densities fitted without it, and the indices of its testable samples."""
    training, found = fitter.training, []
    folds = make_folds(training.samples, seed)
    for turn in folds.turns if folds else ():
        assert folds
        rest, held = training.subset(folds.numbers != turn), np.flatnonzero(testable & (folds.numbers == turn))
        if len(held) and (rest.usable_context or not training.context):
            found.append((replace(fitter, training=rest).fit(), held))
    return found


def _model(
    training: AutoTrainingSet, settings: Settings, experts: Experts, typical: Array, constants: Constants
) -> AutoModel:
    class_ids = training.samples.classes
    return AutoModel(
        class_ids=class_ids,
        space=training.space,
        densities=experts.colour.densities,
        log_uniform=experts.colour.log_uniform,
        priors=class_priors(class_ids, np.take(training.counts, class_ids), settings),
        priors_from_image=settings.priors == "image",
        something_else=settings.something_else,
        smoothing=settings.smoothing or 0.0,
        note=training.note,
        reference=CautiousReference.of(training.painted, typical, settings.adapts),
        experts=experts,
        constants=constants,
    )

"""Several models, or one model at several sizes, tried on the same test."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import with_progress
from bayesbrush._util.words import counted, listed
from bayesbrush.evaluation.validation import Tested, cross_validate, on_table, on_training
from bayesbrush.model.auto.preparing import MOST_SAMPLES
from bayesbrush.model.fitting import fit_model
from bayesbrush.model.folds import make_folds
from bayesbrush.model.settings import COVARIANCES, MODELS, Settings
from bayesbrush.project.document import Project
from bayesbrush.project.training import Images, Trainer


@dataclass(frozen=True)
class Candidate:
    name: str
    changes: dict[str, Any]  # the settings that adopt it
    tested: Tested | None = None  # on the test table if there is one, and otherwise cross-validated
    trained: Tested | None = None  # on the samples that it was fitted to
    seconds: float = 0.0  # for one fit
    problem: str = ""


def every_model() -> list[Candidate]:
    candidates = []
    for model in MODELS:
        if model == "mixture":
            candidates += [Candidate(f"mixture, {kind}", {"model": model, "covariance": kind}) for kind in COVARIANCES]
        else:
            candidates.append(Candidate(model, {"model": model, "pooled": False}))
        if model == "gaussian":
            candidates.append(Candidate("gaussian, pooled", {"model": model, "pooled": True}))
    return candidates


def bin_counts(counts: Sequence[Any]) -> list[Candidate]:
    """Histograms of these sizes."""
    return [_sized("bin", count, {"model": "histogram", "bins": count}) for count in counts]


def component_counts(counts: Sequence[Any]) -> list[Candidate]:
    """Mixtures of these sizes. A typed start would fix the count, so it is left out."""
    start: dict[str, Any] = {"start_means": {}, "start_covariances": {}}
    return [_sized("component", count, {"model": "mixture", "components": count, **start}) for count in counts]


def _sized(thing: str, count: Any, changes: dict[str, Any]) -> Candidate:
    Settings(**changes)  # it knows their limits
    return Candidate(counted(count, thing), changes)


def compare_models(
    trainer: Trainer, project: Project, images: Images, candidates: Sequence[Candidate] | None = None
) -> Iterator[Candidate]:
    """Each candidate, or else every model, with its results. The other settings are the project's."""
    candidates, samples, seed = candidates or every_model(), trainer.samples(project), project.settings.seed
    folds = None
    if project.test is None:
        if len(samples):
            samples = samples[samples.fair_subsample(MOST_SAMPLES, seed)]
            folds = make_folds(samples, seed)
        if folds is None:
            raise BayesBrushError("Comparing models needs a test table, or three clicks or a short stroke of a class.")

    def tried(candidate: Candidate) -> Candidate:
        settings = replace(project.settings, **candidate.changes)
        training = trainer.trial_set(project, images, samples, settings)
        start = time.perf_counter()
        model = fit_model(training, settings)
        seconds = time.perf_counter() - start
        trained = on_training(model, training, images, trainer.store, "Training")
        if project.test is not None:
            tested = on_table(model, project.test, samples, images, trainer.store)
            return replace(candidate, tested=tested, trained=trained, seconds=seconds)
        # The features kept for a missing image can be of fewer samples than the other models get.
        own_folds = folds if len(training.samples) == len(samples) else make_folds(training.samples, seed)
        if own_folds is None:
            raise BayesBrushError("Too few of its samples have texture.")
        tested = cross_validate(training, settings, own_folds, images, trainer.store)
        if own_folds.untested:
            untested = listed(project.names(own_folds.untested))
            tested = replace(tested, method=f"{tested.method} (too few samples to test {untested})")
        return replace(candidate, tested=tested, trained=trained, seconds=seconds)

    for candidate in with_progress(candidates, len(candidates)):
        try:
            yield tried(candidate)
        except BayesBrushError as error:
            yield replace(candidate, problem=str(error))


def accuracy_table(project: Project, candidates: Sequence[Candidate]) -> list[list[Any]]:
    """Headings, then a row for each candidate that could be fitted: training and test accuracy, in all and by class.

    A class's accuracy is its recall. A figure with nothing to count is None.
    """
    names = ["All", *project.names(project.class_ids)]
    rows: list[list[Any]] = [["Model", *(f"{name}: {part}" for name in names for part in ("training", "test"))]]
    for candidate in candidates:
        if candidate.trained and candidate.tested:
            trained, tested = (found.confusion(project.loss) for found in (candidate.trained, candidate.tested))
            pairs = zip([trained.accuracy, *trained.recall], [tested.accuracy, *tested.recall], strict=True)
            rows.append([candidate.name, *(figure for pair in pairs for figure in pair)])
    return rows

"""Every model cross-validated on the same folds."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import with_progress
from bayesbrush.evaluation.validation import Tested, cross_validate
from bayesbrush.model.densities.auto import MOST_SAMPLES
from bayesbrush.model.folds import make_folds
from bayesbrush.model.settings import COVARIANCES, MODELS
from bayesbrush.project.document import Project
from bayesbrush.project.training import Images, Trainer


@dataclass(frozen=True)
class Candidate:
    name: str
    changes: dict[str, Any]  # the settings that adopt it
    tested: Tested | None = None
    seconds: float = 0.0
    problem: str = ""


def compare_models(trainer: Trainer, project: Project, images: Images) -> Iterator[Candidate]:
    samples = trainer.samples(project)
    if len(samples):
        samples = samples[samples.fair_subsample(MOST_SAMPLES, project.settings.seed)]
    folds = make_folds(samples, project.settings.seed) if len(samples) else None
    if folds is None:
        raise BayesBrushError("Comparing models needs at least three clicks, or one short stroke, of every class.")
    candidates = [Candidate(model, {"model": model}) for model in MODELS if model != "mixture"]
    candidates += [Candidate(f"mixture, {kind}", {"model": "mixture", "covariance": kind}) for kind in COVARIANCES]
    for candidate in with_progress(candidates, len(candidates)):
        settings, start = replace(project.settings, **candidate.changes), time.perf_counter()
        try:
            tested = cross_validate(trainer.trial_set(project, images, samples, settings), settings, folds)
        except BayesBrushError as error:
            yield replace(candidate, problem=str(error))
        else:
            yield replace(candidate, tested=tested, seconds=time.perf_counter() - start)

"""Carry a model from one painted image to the rest of its study, with and without `adapt`, and rank the results.

Each of a study's first three cases is painted in turn. The others are scored on the classes that were painted.
"""

import argparse
from pathlib import Path

import numpy as np
from cases import Case, Scores, read_cases
from scipy.stats import spearmanr

from bayesbrush.data.image import ArrayImage
from bayesbrush.data.samples import Samples
from bayesbrush.evaluation.review import review
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model, prepare
from bayesbrush.model.settings import Settings
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.labels import Labels

STUDIES = ("aerial", "blood", "coffee", "isbi2012", "uhcs", "vessels", "wbc")
LIGHTS = {"× 0.8": (0.8, 0.8, 0.8), "a cast of (1, .94, .86)": (1, 0.94, 0.86), "× 1.2": (1.2, 1.2, 1.2)}
PAINTED_IN_TURN = 3
store = FeatureStore(256 * 2**20)


def fitted(cases, adapt):
    images = dict(enumerate(case.image for case in cases))
    parts = [Labels.from_map(case.image, case.strokes).samples(n, case.image.shape[1]) for n, case in enumerate(cases)]
    settings = Settings(adapt=adapt)
    return fit_model(prepare(Samples.joined(parts), cases[0].image.channels, settings, images, store), settings)


def miou(predictor, case, painted=False, class_ids=None):
    model = predictor.model
    left_out = ~np.isin(case.truth, class_ids or model.class_ids)
    if painted:
        left_out |= case.strokes > 0
    return case.miou(predictor.whole_map(LossMatrix.zero_one(model.class_ids)), left_out)


def relit(case, gains):
    """A grey image takes the gains' mean."""
    pixels = np.asarray(case.image)
    gains = gains if pixels.shape[2] == len(gains) else np.mean(gains)
    return ArrayImage(np.rint(pixels * gains).clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype))


def measure(first: Case, others: list[Case], adapt: bool, parts: list[str], scores: Scores) -> None:
    row, model = "with `adapt`" if adapt else "without", fitted([first], adapt)
    on_painted = miou(Predictor(model, first.image, store), first, painted=True)
    found, reviews = [], []
    for case in others:
        predictor = Predictor(model, case.image, store)
        found.append(miou(predictor, case))
        reviews.append(review(predictor))
    trust = [each.trust for each in reviews]
    figures = {
        "mIoU, painted image": on_painted,
        "mIoU, unpainted images": np.mean(found),
        "Spearman, trust and mIoU": spearmanr(trust, found).statistic,
    }
    scores.add(first, row, figures)
    for each, score in zip(reviews, found, strict=True):
        kind = "over .15 worse than the painted image" if score < on_painted - 0.15 else "the rest"
        scores.add(first, f"{row}, {kind}", {"Share with a warning": bool(each.warnings)})

    for light, gains in LIGHTS.items() if "light" in parts else ():
        own = miou(Predictor(model, relit(first, gains), store), first, painted=True)
        rest = [miou(Predictor(model, relit(case, gains), store), case) for case in others]
        lost = {"mIoU lost, painted image": on_painted - own, "mIoU lost, unpainted": np.mean(found) - np.mean(rest)}
        scores.add(first, f"{light}, {row}", lost)

    if "next" in parts:
        # The whole study is scored, since its results are what is wanted. Strokes are never scored.
        after = []
        for second in others:
            both = fitted([first, second], adapt)
            predictors = ((Predictor(both, case.image, store), case) for case in (first, *others))
            after.append(np.mean([miou(*pair, painted=True, class_ids=model.class_ids) for pair in predictors]))
        table = "mIoU of the study, after painting a second image"
        scores.add(first, f"first-ranked, {row}", {table: after[np.argmin(trust)]})
        scores.add(first, f"random, {row}", {table: np.mean(after)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each holds SET/CASE/image.*, scribbles.png, truth.png")
    parser.add_argument("--sets", nargs="+", default=STUDIES, help="the sets whose images belong together")
    parser.add_argument("--parts", nargs="*", default=["light", "next"], choices=["light", "next"], help="slow parts")
    arguments = parser.parse_args()
    cases, scores = [case for folder in arguments.folders for case in read_cases(folder, arguments.sets)], Scores()
    for name in arguments.sets:
        study = [case for case in cases if case.group == name]
        for first in study[:PAINTED_IN_TURN]:
            for adapt in (False, True):
                measure(first, [case for case in study if case is not first], adapt, arguments.parts, scores)
    scores.show()


if __name__ == "__main__":
    main()

"""Every model against scikit-image's multiscale features with a random forest, on a folder of cases."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from cases import Case, Scores, parser_for, read_cases
from scipy import ndimage

import bayesbrush as bb
from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import WORKERS
from bayesbrush.evaluation.tradeoff import reliability
from bayesbrush.model.decision.smoothing import smooth
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.settings import MODELS

METHODS = (*MODELS, "forest")
REJECT_COST = 0.2
CLICKS = 5
CLICKED_METHODS = ("auto", "naive")
FROM_CLICKS = "mIoU, five clicks"
TIME = "Seconds a megapixel"

Rows = Iterator[tuple[str, dict[str, float]]]


def trust(case: Case, posteriors: Array) -> dict[str, float]:
    """How good (H, W, K) posteriors are as probabilities."""
    scored = case.scored(case.strokes)
    chosen = posteriors[scored]
    top, right = chosen.max(axis=1), case.class_ids[chosen.argmax(axis=1)] == case.truth[scored]
    loss = np.where(top < 1 - REJECT_COST, REJECT_COST, ~right).mean()
    return {"Loss": float(loss), "ECE": reliability(top, right).calibration_error}


def ours(case: Case, model: str, draws: int) -> Rows:
    started = time.perf_counter()
    found = bb.fit(case.image, case.strokes, model=model).classify(case.image)
    seconds = time.perf_counter() - started
    yield model, {"mIoU": case.miou(found, case.strokes), "Area error": case.area_error(found)}
    yield model, trust(case, bb.fit(case.image, case.strokes, model=model).posteriors(case.image))
    for seed in range(draws if model in CLICKED_METHODS else 0):
        labels = case.clicks(CLICKS, seed)
        yield model, {FROM_CLICKS: case.miou(bb.fit(case.image, labels, model=model).classify(case.image), labels)}
    yield model, {TIME: seconds * 1e6 / found.size}


def forest(case: Case, draws: int) -> Rows:
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier  # type: ignore[import-untyped]

    def posteriors_from(labels: Array) -> Array:
        trees = RandomForestClassifier(100, n_jobs=WORKERS, random_state=0)
        trees.fit(features[labels > 0], labels[labels > 0])
        return np.asarray(trees.predict_proba(features.reshape(labels.size, -1)).reshape(*labels.shape, -1))

    def miou(posteriors: Array, labels: Array) -> float:
        return case.miou(case.class_ids[posteriors.argmax(axis=2)], labels)

    started = time.perf_counter()
    features = multiscale_basic_features(np.asarray(case.image), channel_axis=-1)  # type: ignore[no-untyped-call]
    plain = posteriors_from(case.strokes)
    plain_done = time.perf_counter()
    smoothed = with_our_smoothing(case, plain)
    results = ("forest", plain, plain_done), ("forest, smoothed", smoothed, time.perf_counter())
    for name, posteriors, done in results:
        seconds = (done - started) * 1e6 / case.truth.size
        yield name, {"mIoU": miou(posteriors, case.strokes), **trust(case, posteriors), TIME: seconds}
    for seed in range(draws):
        labels = case.clicks(CLICKS, seed)
        plain = posteriors_from(labels)
        yield "forest", {FROM_CLICKS: miou(plain, labels)}
        yield "forest, smoothed", {FROM_CLICKS: miou(with_our_smoothing(case, plain), labels)}


def with_our_smoothing(case: Case, posteriors: Array) -> Array:
    channels = Basis.of(case.image.probe)(case.image.read(case.image.bounds).columns()).reshape(-1, *case.truth.shape)
    planes = posteriors.transpose(2, 0, 1).astype(np.float32, order="C")
    return smooth(planes, ndimage.gaussian_filter(channels, (0, 1, 1)), None, 2, 16).transpose(1, 2, 0)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--draws", type=int, default=3, help="of five clicks a class")
    options = parser.parse_args()
    scores = Scores()
    for case in read_cases(options.folder, options.sets):
        print(case.path.parent, file=sys.stderr)
        for method in options.methods:
            rows = forest(case, options.draws) if method == "forest" else ours(case, method, options.draws)
            for name, figures in rows:
                scores.add(case, name, figures)
    scores.show()


if __name__ == "__main__":
    main()

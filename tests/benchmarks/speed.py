"""Classification speed, as ratios to peers in the same run. Every call of ours is a new classifier's first."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import spectral
from photos import hardware, photo, timed
from scipy.special import logsumexp, softmax
from skimage.feature import multiscale_basic_features
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import bayesbrush as bb
from bayesbrush._util.threads import WORKERS

LOSS = bb.LossMatrix.zero_one([1, 2, 3, 4], reject_cost=0.2)
GAUSSIAN, MIXTURE = {"model": "gaussian"}, {"model": "mixture", "components": 5}
CHUNK = 2**15


def ours(pixels, labels, settings, image=None):
    return timed(lambda: partial(bb.fit(pixels, labels, **settings).classify, pixels if image is None else image, LOSS))


def chunked(decide, pixels, dtype):
    """A peer at its best: in chunks that fit the cache, on every core."""
    rows = pixels.reshape(-1, pixels.shape[2])
    with threadpool_limits(1), ThreadPoolExecutor(WORKERS) as pool:
        parts = pool.map(lambda start: decide(rows[start : start + CHUNK].astype(dtype)), range(0, len(rows), CHUNK))
        return np.concatenate(list(parts))


def least_risk(posteriors):
    return np.array(LOSS.action_ids, np.uint8)[(posteriors @ LOSS.costs.T.astype(posteriors.dtype)).argmin(axis=1)]


def peer(make, pixels, labels, dtypes=(np.float32, np.float64)):
    """The time of the faster precision."""
    times = []
    for dtype in dtypes:
        decide = make(pixels[labels > 0].astype(dtype), labels[labels > 0])
        times.append(timed(lambda: partial(chunked, decide, pixels, dtype), 1)[0])  # noqa: B023 - called at once
    return min(times)


def qda(values, ids):
    fitted = QuadraticDiscriminantAnalysis(priors=[0.25] * 4).fit(values, ids)
    return lambda rows: least_risk(fitted.predict_proba(rows))


def normal_bayes(values, ids):
    """It has no Reject, so it does less than the others."""
    fitted = cv2.ml.NormalBayesClassifier_create()
    fitted.train(values, cv2.ml.ROW_SAMPLE, ids.astype(np.int32))
    return lambda rows: fitted.predict(rows)[1]


def spectral_python(values, ids):
    """It has no Reject either."""
    spectral.settings.show_progress = False
    fitted = spectral.GaussianClassifier(spectral.create_training_classes(values[None], ids[None], True), 4)
    return lambda rows: fitted.classify_image(rows[None])[0]


def mixtures(values, ids):
    fits = [GaussianMixture(5, random_state=0, reg_covar=1e-3).fit(values[ids == key]) for key in (1, 2, 3, 4)]
    return lambda rows: least_risk(softmax(np.column_stack([fit.score_samples(rows) for fit in fits]), axis=1))


def forest(pixels, labels):
    features = multiscale_basic_features(pixels, channel_axis=-1)
    fitted = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(features[labels > 0], labels[labels > 0])
    fitted.n_jobs = 1
    return chunked(lambda rows: least_risk(fitted.predict_proba(rows)), features, np.float32)


def disagreement(pixels, labels, settings, actions):
    """Against plain float64 on every 10th pixel: how many differ, and the widest gap in risk among them."""
    classes = bb.fit(pixels, labels, **settings)._mapper.model.densities.classes
    rows, found = pixels.reshape(-1, 3)[::10].T.astype(np.float64), actions.ravel()[::10]
    risks = LOSS.costs @ softmax([logsumexp(mixture.log_components(rows), axis=0) for mixture in classes], axis=0)
    excess = risks[np.searchsorted(LOSS.action_ids, found), np.arange(len(found))] - risks.min(axis=0)
    return f"{(excess > 0).sum()} of {len(found):,} pixels differ from float64, by a risk of at most {excess.max():.0e}"


def report(work, seconds, peers):
    best = min(peers.values())
    listed = ", ".join(f"{name} {time:.2f} s" for name, time in peers.items())
    print(f"{work}: {seconds * 1000:.0f} ms; {listed}; {best / seconds:.0f}x", flush=True)


def colour_models(pixels, labels):
    seconds, actions = ours(pixels, labels, GAUSSIAN)
    peers = {"QDA": peer(qda, pixels, labels), "Spectral Python": peer(spectral_python, pixels, labels)}
    report("gaussian, 8-bit", seconds, peers | {"OpenCV": peer(normal_bayes, pixels, labels, [np.float32])})
    print("  " + disagreement(pixels, labels, GAUSSIAN, actions))
    deep = pixels * np.uint16(256) + np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint16)
    for name, image in ("8-bit", pixels), ("16-bit", deep), ("float", (deep / 65535).astype(np.float32)):
        seconds, actions = ours(image, labels, MIXTURE)
        scaled = image * np.float32(255) if name == "float" else image  # keeps the peer's covariance floor harmless
        report(f"mixture, {name}", seconds, {"scikit-learn": peer(mixtures, scaled, labels)})
        print("  " + disagreement(image, labels, MIXTURE, actions))


def auto(*_):
    pixels, labels = photo(1)
    seconds = timed(lambda: lambda: bb.fit(pixels, labels).classify(pixels, LOSS))[0]
    report("auto, fit and classify 1 MP", seconds, {"forest": timed(lambda: partial(forest, pixels, labels), 3)[0]})


def loss_edit(pixels, labels):
    copy = timed(lambda: pixels.copy, 15)[0]
    for settings in GAUSSIAN, MIXTURE:

        def classified_once(settings=settings):
            classifier = bb.fit(pixels, labels, **settings)
            classifier.classify(pixels)
            return partial(classifier.classify, pixels, LOSS)

        seconds = timed(classified_once)[0]
        print(f"loss edit, {settings['model']}: {seconds:.3f} s; a copy {copy:.4f} s; {seconds / copy:.1f} copies")


def scaling(pixels, labels):
    every_colour = (
        np.random.default_rng(0).permutation(2**24).astype("<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    )
    large = photo(120)[0]
    for settings in GAUSSIAN, MIXTURE:
        for name, image in ("12 MP", pixels), ("120 MP", large), ("all 16.7 million colours, shuffled", every_colour):
            seconds = ours(pixels, labels, settings, image)[0]
            print(f"{settings['model']}, {name}: {seconds:.3f} s, {seconds / image[..., 0].size * 1e9:.1f} ns a pixel")
    classifier = bb.fit(pixels, labels)
    for name, image in ("12 MP", pixels), ("120 MP", large):
        seconds = timed(lambda image=image: partial(classifier.classify, image), 1)[0]
        print(f"auto, {name}: {seconds:.1f} s, {seconds / image[..., 0].size * 1e9:.0f} ns a pixel")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (colour_models, auto, loss_edit, scaling)}
    scene = photo(12)
    print(f"{hardware()}; {len(np.unique(scene[0].reshape(-1, 3) @ [1, 256, 65536])):,} colours in 12 MP")
    for name in sys.argv[1:] or parts:
        parts[name](*scene)

"""`auto` in 3D against plane by plane, and against a forest on scikit-image's 3D features, on faint blobs in noise."""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from bayesbrush._util.threads import WORKERS

sys.path.append(str(Path(__file__).parents[1]))
from volumes import blobs, mapped, miou, painted_stack, stack_of, strokes


def ours(values, labels, spacing, axis):
    stack = stack_of(values, spacing, axis)
    return mapped(painted_stack(stack, labels), stack)


def forest(values, labels):
    features = multiscale_basic_features(values)
    trees = RandomForestClassifier(100, n_jobs=WORKERS, random_state=0).fit(features[labels > 0], labels[labels > 0])
    return trees.predict(features.reshape(labels.size, -1)).reshape(labels.shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=(64, 192, 192))
    parser.add_argument("--spacings", type=int, nargs="+", default=(1, 4, 10), help="between planes, in pixels")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    print("| Spacing | Method | mIoU | Seconds |\n|---|---|---|---|")
    for spacing in options.spacings:
        methods = {
            "auto": partial(ours, spacing=spacing, axis="Z"),
            "plane by plane": partial(ours, spacing=spacing, axis="T"),
            "forest": forest,
        }
        volumes = [blobs(options.shape, spacing=spacing, seed=seed) for seed in range(options.seeds)]
        for name, method in methods.items():
            figures = []
            for values, truth in volumes:
                labels, started = strokes(truth), time.perf_counter()
                found = method(values, labels)
                seconds = time.perf_counter() - started
                figures.append((miou(found[labels == 0], truth[labels == 0]), seconds))
            print("| {} | {} | {:.3f} | {:.2f} |".format(spacing, name, *np.mean(figures, axis=0)), flush=True)


if __name__ == "__main__":
    main()

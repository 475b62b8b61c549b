"""How `auto` answers to more labels and to other seeds, and what each of its stages is worth."""

from dataclasses import replace

import numpy as np
from cases import Case, Scores, parser_for, read_cases
from scipy import ndimage
from skimage.measure import label, regionprops

import bayesbrush as bb
from bayesbrush.model.auto import constants

ROUNDS, DABS = 8, 4
DAB_RADIUS = 6
STAGES = {
    "all stages": {},
    "no widening by strokes": {"stroke_widening": 0},
    "no self-training": {"adopted_weight": constants.BySampleCount(0, 0)},
    "no refinement": {"steps": 0},
    "smoothing of fixed strength": {"least_survival": 0},
    "no spatial step": {"smoothing": 0},
    "no local colours at edges": {"edge_weight": constants.ByTrust(0, 0)},
    "no mending around strokes": {"stroke_margin": 0},
}


def mapped(case: Case, labels, **settings):
    return bb.fit(case.image, labels, **settings).classify(case.image)


def dabbed(case: Case, found, labels):
    """With a dab of the true class in the thick of each of the mistakes that are largest for their class."""
    labels, sizes = labels.copy(), np.bincount(case.truth.ravel())
    wrong = ndimage.binary_opening((found != case.truth) & np.isin(case.truth, case.class_ids) & (labels == 0))
    mistakes = regionprops(label(case.truth * wrong), case.truth)
    for mistake in sorted(mistakes, key=lambda one: -one.area / sizes[int(one.intensity_max)] ** 0.5)[:DABS]:
        depth = ndimage.distance_transform_edt(np.pad(mistake.image, 1))[1:-1, 1:-1]
        offsets = np.indices(depth.shape).T - np.unravel_index(depth.argmax(), depth.shape)
        labels[mistake.slice][mistake.image & (np.linalg.norm(offsets.T, axis=0) <= DAB_RADIUS)] = mistake.intensity_max
    return labels


def corrections(case: Case, scores: Scores) -> None:
    labels, found = case.strokes, mapped(case, case.strokes)
    curve, mended = [case.miou(found, labels)], []
    for _ in range(ROUNDS):
        earlier, was_wrong, labels = labels, found != case.truth, dabbed(case, found, labels)
        found = mapped(case, labels)
        curve.append(case.miou(found, labels))
        reach, nearest = ndimage.distance_transform_edt(labels == earlier, return_indices=True)
        near = was_wrong & (labels == 0) & (reach <= 8) & (case.truth == labels[*nearest])
        mended += [np.mean(found[near] == case.truth[near])] if near.any() else []
    figures = {
        "mIoU from the strokes": curve[0],
        f"mIoU after {ROUNDS * DABS} corrections": curve[-1],
        "Rounds that lose over 0.02": np.mean(np.diff(curve) < -0.02),
        "Wrong pixels mended near a correction": np.mean(mended),
        "mIoU with half the image labelled": case.miou(mapped(case, case.half_labelled()), case.half_labelled()),
    }
    for name, value in figures.items():
        scores.add(case, name, {"More labels": value})


def seeds(case: Case, scores: Scores) -> None:
    areas = [np.bincount(mapped(case, case.strokes, seed=seed).ravel(), minlength=256) for seed in range(5)]
    spread = np.log(np.array(areas)[:, case.class_ids].clip(1)).std(axis=0, ddof=1).mean()
    scores.add(case, "Spread of log area", {"Five seeds": spread})


def stages(case: Case, scores: Scores) -> None:
    usual, half = constants.CONSTANTS, case.half_labelled()
    for name, changes in STAGES.items():
        constants.CONSTANTS = replace(usual, **changes)
        figures = {"From strokes": case.strokes, "Half labelled": half}
        scores.add(case, name, {table: case.miou(mapped(case, labels), labels) for table, labels in figures.items()})
    constants.CONSTANTS = usual


def main() -> None:
    parts = {part.__name__: part for part in (corrections, seeds, stages)}
    parser = parser_for(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--most", type=int, default=2, help="images of each set")
    options, scores = parser.parse_args(), Scores()
    for case in read_cases(options.folder, options.sets, options.most):
        for name in options.parts:
            parts[name](case, scores)
    scores.show()


if __name__ == "__main__":
    main()

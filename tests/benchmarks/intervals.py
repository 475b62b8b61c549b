"""The map check, answered from the truth: how often its 95% intervals hold a class's true share, and their width."""

from dataclasses import replace

import numpy as np
from cases import IMAGE_ID, Scores, parser_for, read_cases

from bayesbrush.evaluation.map_check import USUAL_POINTS, draw_points, estimate
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import SKIPPED
from bayesbrush.project.training import Trainer


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--draws", type=int, default=10, help="checks of each map")
    parser.add_argument("--points", type=int, default=USUAL_POINTS, help="a stratum")
    options = parser.parse_args()
    scores = Scores()
    for case in read_cases(options.folder, options.sets):
        trainer, project = Trainer(), case.project(case.strokes)
        predictor = Predictor(trainer.model(project, {IMAGE_ID: case.image}), case.image, trainer.store)
        known = case.truth[case.truth > 0]
        shares = np.bincount(known, minlength=256) / len(known)
        for seed in range(options.draws):
            check = draw_points(predictor, project.loss, options.points, seed, "")
            truth = case.truth.ravel()[check.indices]
            found = estimate(replace(check, answers=np.where(truth > 0, truth, SKIPPED).astype(np.uint8)), project)
            assert found is not None
            for class_id, (value, low, high) in found.shares.items():
                scores.add(case, "Coverage", {"Shares": float(low <= shares[class_id] <= high)})
                scores.add(case, "Width", {"Shares": high - low})
                scores.add(case, "Error of the estimate", {"Shares": abs(value - shares[class_id])})
                counted = check.mapped_counts[class_id] / check.mapped_counts.sum()
                scores.add(case, "Error of counting pixels", {"Shares": abs(counted - shares[class_id])})
    scores.show()


if __name__ == "__main__":
    main()

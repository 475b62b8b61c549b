"""The map check, answered from the truth: how often its 95% intervals hold a class's true share, and their width."""

from dataclasses import replace

import numpy as np
from cases import Scores, parser_for, read_cases

from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.map_check import estimate
from bayesbrush.evaluation.sampling import USUAL_POINTS, draw_points
from bayesbrush.project.document import SKIPPED


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--draws", type=int, default=10, help="checks of each map")
    parser.add_argument("--points", type=int, default=USUAL_POINTS, help="a stratum")
    options = parser.parse_args()
    scores = Scores()
    for case in read_cases(options.folder, options.sets):
        project = case.project(case.strokes)
        sampled = Analysis(project).survey(project.images[0]).sampled()
        known = case.truth[case.truth > 0]
        shares = np.bincount(known, minlength=256) / len(known)
        for seed in range(options.draws):
            check = draw_points([sampled], options.points, seed, "")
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

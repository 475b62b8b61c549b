"""A simulated user adds clicks, labelled by the truth, either where `suggest` points or at random."""

import numpy as np
from cases import IMAGE_ID, Case, Scores, parser_for, read_cases

from bayesbrush.evaluation.advice import suggest
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.training import Trainer

FIRST_CLICKS = 3  # a class
ADDED_CLICKS = 20


def simulate(case: Case, seed: int) -> dict[str, float]:
    trainer, start = Trainer(), case.clicks(FIRST_CLICKS, seed)
    # Both users skip a place that has no truth or is of a class they never named. The skip uses up a click.
    answers = np.where(np.isin(case.truth, case.class_ids), case.truth, 0)
    suggested, at_random = start.copy(), start.copy()
    visited: list[tuple[int, int]] = []
    for _ in range(ADDED_CLICKS):
        project = case.project(suggested)
        predictor = Predictor(trainer.model(project, {IMAGE_ID: case.image}), case.image, trainer.store)
        x, y = suggest(predictor, trainer.samples(project), visited)
        visited.append((x, y))
        suggested[y, x] = answers[y, x] or suggested[y, x]
    places = np.random.default_rng(seed).choice(np.flatnonzero(start == 0), ADDED_CLICKS, replace=False)
    at_random.flat[places] = answers.flat[places]
    results = {}
    for name, labels in (("At the start", start), ("Random clicks", at_random), ("Suggested clicks", suggested)):
        project = case.project(labels)
        predictor = Predictor(trainer.model(project, {IMAGE_ID: case.image}), case.image, trainer.store)
        results[name] = case.miou(predictor.whole_map(project.loss), labels)
    return results


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--draws", type=int, default=3, help="starts for each case")
    options = parser.parse_args()
    scores = Scores()
    for case in read_cases(options.folder, options.sets):
        for seed in range(options.draws):
            for name, miou in simulate(case, seed).items():
                scores.add(case, name, {"mIoU": miou})
    scores.show()


if __name__ == "__main__":
    main()

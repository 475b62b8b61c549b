"""The mean loss that the Confusion panel expects of a map, against the map's true one."""

import numpy as np
from cases import Scores, parser_for, read_cases

import bayesbrush as bb

REJECT_COST = 0.2
CLICKS = 7


def main() -> None:
    options, scores = parser_for(__doc__).parse_args(), Scores()
    for case in read_cases(options.folder, options.sets, most=3):
        for name, labels in ("Strokes", case.strokes), (f"{CLICKS} clicks a class", case.clicks(CLICKS, seed=0)):
            project = bb.Project()
            project.add_image(case.image, labels)
            project.loss = bb.LossMatrix.zero_one(case.class_ids, REJECT_COST)
            found = project.classifier.classify(case.image)
            true = np.where(found == 255, REJECT_COST, found != case.truth)[case.scored(labels)].mean()
            scores.add(case, name, {"Gap in mean loss": abs(project.evaluate(estimate="map")["mean_loss"] - true)})
    scores.show()


if __name__ == "__main__":
    main()

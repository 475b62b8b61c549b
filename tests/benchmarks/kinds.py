"""Sorting white blood cells into kinds from ten of each, beside a forest on the same measures."""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier

import bayesbrush as bb
from bayesbrush.measure.objects.kinds import Examples
from bayesbrush.model.kinds import fit_kinds

BACKGROUND, NUCLEUS = 1, 3
EXAMPLES, DRAWS, PAINTED_EVERY = 10, 300, 5
CHOICES = {
    "Nuclei, by default": {},
    "Nuclei, not split": {"no_split": True},
    "Nuclei in pieces": {"pieces": True, "background": [BACKGROUND]},
    "Nuclei in pieces, not split": {"pieces": True, "background": [BACKGROUND], "no_split": True},
}


def labelled_cells(folder, table, choices):
    """Every cell is labelled, at the point deepest inside its true nucleus."""
    with (folder / "kinds.csv").open() as file:
        kinds = {folder / row["case"]: row["kind"] for row in csv.DictReader(file)}
    project, rows = bb.Project(), ["image,x,y,kind"]
    for number, (case, kind) in enumerate(kinds.items()):
        project.add_image(case / "image.bmp", None if number % PAINTED_EVERY else case / "scribbles.png")
        depth = ndimage.distance_transform_edt(np.array(PIL.Image.open(case / "truth.png")) == NUCLEUS)
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        rows.append(f"{case / 'image.bmp'},{x},{y},{kind}")
    table.write_text("\n".join(rows))
    project.set_measurements(objects=[NUCLEUS], **choices)
    project.add_kinds(table)
    return Examples.of(project._analysis.with_examples().project)


def accuracies(measures, kinds, seed):
    rng = np.random.default_rng(seed)
    chosen = [rng.permutation(np.flatnonzero(kinds == kind))[:EXAMPLES] for kind in np.unique(kinds)]
    seen = np.isin(np.arange(len(kinds)), chosen)
    model, forest = fit_kinds(measures[seen], kinds[seen])[0], RandomForestClassifier(100, random_state=seed)
    ours = np.take(model.kind_ids, model.posteriors(measures[~seen]).argmax(axis=0))
    return np.mean(ours == kinds[~seen]), forest.fit(measures[seen], kinds[seen]).score(measures[~seen], kinds[~seen])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds kinds.csv, and CASE/image.bmp, scribbles.png and truth.png")
    folder = parser.parse_args().folder.resolve()
    print("| Objects | Cells | BayesBrush | Forest |\n|---|---|---|---|")
    for name, choices in CHOICES.items():
        with tempfile.TemporaryDirectory() as scratch:
            examples = labelled_cells(folder, Path(scratch, "kinds.csv"), choices)
        measures = examples.table(examples.names)
        ours, theirs = np.mean([accuracies(measures, examples.kinds, seed) for seed in range(DRAWS)], axis=0)
        print(f"| {name} | {len(measures)} | {ours:.3f} | {theirs:.3f} |")

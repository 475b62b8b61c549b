"""Generated pictures of cells of two kinds, of leaves in two groups, and of land on two dates."""

import numpy as np

import bayesbrush as bb
from geodata import write
from pictures import save

COLOURS = np.array([[0, 0, 0], [235, 235, 235], [220, 150, 170], [70, 50, 140]])
NAMES = {1: "glass", 2: "cytoplasm", 3: "nucleus"}
CENTRES = [(x, y) for y in (25, 75, 125) for x in (25, 75, 125, 175)]
RADII = {"small": 6, "large": 12}


def picture(truth, seed=0, colours=COLOURS):
    return (colours[truth] + np.random.default_rng(seed).normal(0, 3, (*truth.shape, 3))).clip(0, 255).astype(np.uint8)


def field(seed=0):
    """The true map, and the kind of the cell at each of CENTRES. A cell is 20 pixels in radius."""
    rng, truth, (y, x) = np.random.default_rng(seed), np.ones((150, 200), np.uint8), np.indices((150, 200))
    kinds = rng.permutation(["small"] * 8 + ["large"] * 4).tolist()
    for (across, down), kind in zip(CENTRES, kinds, strict=True):
        distance = np.hypot(x - across, y - down)
        truth[distance <= 20] = 2
        truth[distance <= RADII[kind] + rng.uniform(-1, 1)] = 3
    return truth, kinds


def sparse(truth):
    return truth * (np.random.default_rng(0).random(truth.shape) < 0.05)


def project_on(path, truth, names=NAMES, **reading):
    project = bb.Project()
    project.add_image(path, sparse(truth), **reading)
    project.set_settings(model="gaussian")
    for class_id, name in names.items():
        project.set_class(class_id, name, background=class_id == 1 and names is NAMES)
    return project


def kind_table(path, labelled):
    """`labelled` has the kinds at CENTRES, or at the first few, by the name of their image."""
    rows = [
        f"{name},{x},{y},{kind}"
        for name, kinds in labelled.items()
        for (x, y), kind in zip(CENTRES, kinds, strict=False)
    ]
    path.write_text("\n".join(["image,x,y,kind", *rows]))
    return path


def leaf(share):
    """A map that is all classes 2 and 3 but for its first rows, with this share of class 3."""
    truth = np.full((50, 100), 2, np.uint8)
    truth[:, : round(100 * share)] = 3
    truth[:10] = 1
    return truth


SHARES = {"control": (0.1, 0.14, 0.12, 0.2), "treated": (0.3, 0.36, 0.25, 0.41)}


def leaves(folder):
    """Two leaves of each of two plants in each group. Returns each file's true map."""
    truths = {
        folder / f"{group}_{1 + place // 2}_{place}.png": leaf(share)
        for group, shares in SHARES.items()
        for place, share in enumerate(shares)
    }
    for seed, (path, truth) in enumerate(truths.items()):
        save(path, picture(truth, seed))
    return truths


LAND = {1: "water", 2: "forest", 3: "field"}


def dates(folder):
    """Two scenes of 10 m pixels, and their true maps. In the later, 2 ha of forest are fields."""
    before = np.full((40, 60), 2, np.uint8)
    before[:, :10], before[30:, 10:] = 1, 3
    after = before.copy()
    after[5:15, 20:40] = 3
    paths = [
        write(folder / f"{name}.tif", picture(truth, n))
        for n, (name, truth) in enumerate([("may", before), ("june", after)])
    ]
    return paths, (before, after)

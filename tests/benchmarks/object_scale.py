"""Time and peak memory for the objects of a generated scan or stack, beside the time `auto` takes to classify it."""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from photos import hardware
from scipy import ndimage

import bayesbrush as bb
from bayesbrush._util.boxes import CELL
from bayesbrush._util.spool import Spool
from bayesbrush._util.threads import parallel_map
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Block, Image, Metadata
from bayesbrush.io.export.objects import write_object_table
from bayesbrush.measure.objects.kinds import measures_of, sort_objects
from bayesbrush.measure.objects.segmentation import segment
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.sieve import sieved
from bayesbrush.predict.class_map import ClassMap, pack_cell
from bayesbrush.project import edits, kinds
from bayesbrush.project.document import Project
from bayesbrush.project.marks import Marks
from bayesbrush.project.objects import Example, KindLabel, ObjectEdit, ObjectSettings

CLASSIFIED_SIDE = 4096  # `auto` is timed on this much, since its cost is linear in pixels


def pattern(shape, count):
    """The mask and the RGB pixels of a block of nuclei, many of them touching, that repeats without a seam."""
    rng, mask = np.random.default_rng(0), np.zeros(shape, bool)
    for centre, radius in zip(rng.integers(0, shape, (count, 3)), rng.uniform(6, 10, count), strict=True):
        ball = np.indices((min(shape[0], 21), 21, 21)).reshape(3, -1).T - (10 * (shape[0] > 1), 10, 10)
        mask[*((ball[(ball**2).sum(axis=1) <= radius**2] + centre) % shape).T] = True
    stain = ndimage.gaussian_filter(mask.astype(np.float32), 1, mode="wrap")
    channels = [220 - depth * stain + 6 * rng.standard_normal(shape, np.float32) for depth in (110, 140, 50)]
    return mask, np.stack([channel.clip(0, 255).astype(np.uint8) for channel in channels], axis=-1)


def repeated(plane, box):
    top, left = box.top % len(plane), box.left % len(plane)
    if max(top + box.shape[0], left + box.shape[1]) <= len(plane):
        return plane[top : top + box.shape[0], left : left + box.shape[1]].copy()
    rows, columns = np.arange(box.top, box.bottom), np.arange(box.left, box.right)
    return plane.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")


class Repeating(Image):
    def __init__(self, pixels, side):
        super().__init__((side, side, 3), np.uint8, Metadata())
        self._pixels = pixels

    def read(self, box, step=1):
        return Block(repeated(self._pixels, box)[::step, ::step])


def map_of(mask, image, spool):
    class_map, cells = ClassMap(image.bounds, spool), image.bounds.tiles(CELL)

    def pack(cell):
        inside = repeated(mask, cell)
        return pack_cell(inside + np.uint8(1), np.where(inside, 0.9, 0.8))

    for cell, packed in zip(cells, parallel_map(pack, cells), strict=True):
        class_map.add(cell, packed)
    return class_map


def timed(name, pixels, action):
    start, cpu = time.perf_counter(), time.process_time()
    result = action()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    rates = f"{1e9 * seconds / pixels:.0f} ns a pixel ({1e9 * cpu / pixels:.0f} of CPU)"
    print(f"{name}: {seconds:.1f} s, {rates}, peak so far {peak:.0f} MiB", flush=True)
    return result, seconds / pixels


def with_kinds(objects):
    """A project in which thirty of these objects are labelled, as three kinds by their size."""
    project = edits.add_image(edits.ensure_classes(Project(), [1, 2]), objects.stack.images[0], Path("Scan"))
    labels = []
    for place, number in enumerate(np.argsort(objects.column("pixels")[:30]).tolist()):
        project, kind_id = kinds.ensure_kind(project, f"Kind {place // 10}")
        labels.append(KindLabel(place, 0, kind_id, Example("", number + 1, measures_of(objects, number + 1))))
    return kinds.relabel(project, project.images[0], labels)


def run(side, planes):
    mask, pixels = pattern((1, 1500, 1500), 3100) if planes == 1 else pattern((70, 400, 400), 600)
    images, spool = [Repeating(pixels[z % len(mask)], side) for z in range(planes)], Spool()
    maps = [map_of(mask[z % len(mask)], image, spool) for z, image in enumerate(images)]
    total, settings, size = planes * side**2, ObjectSettings(class_ids=(2,)), PixelSize(0.5, 0.5, "µm", 0.5)

    found, ours = timed("Objects", total, lambda: segment(maps, images, settings, size))
    objects, _ = timed("Their table, with specks and neighbours", total, lambda: Objects(found, settings))
    print(f"{len(objects):,} objects in {total / 1e6:,.0f} megapixels.", *objects.notes)
    project = with_kinds(objects)
    objects, _ = timed("Their kinds", total, lambda: sort_objects(objects, project, Marks()))
    with tempfile.TemporaryDirectory() as folder:
        timed("Writing objects.csv", total, lambda: write_object_table(Path(folder, "o.csv"), project, "", objects))
    merge = ObjectEdit("merge", (objects.anchor(1), objects.anchor(2)))
    timed("The table after a merge", total, lambda: Objects(found, settings, [merge]).counts)
    if planes == 1:
        timed("The sieve", total, lambda: sieved(maps[0], 40, size).counts)

    strokes = (mask[0] + 1) * (np.random.default_rng(0).random(mask[0].shape) < 0.002)
    classifier, sample = bb.fit(pixels[0], strokes), Repeating(pixels[0], CLASSIFIED_SIDE)
    _, auto = timed("Classifying a sample with `auto`", CLASSIFIED_SIDE**2, lambda: classifier.classify(sample))
    print(f"Objects take {ours / auto:.2f} times as long as the classification.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=32768)
    parser.add_argument("--planes", type=int, default=1, help="try --side 2048 --planes 500")
    options = parser.parse_args()
    print(hardware())
    run(options.side, options.planes)

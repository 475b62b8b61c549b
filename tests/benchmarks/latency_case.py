"""One run of latency.py: MODEL MEGAPIXELS CLASSES."""

import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import PIL.Image
from photos import photo
from session import Session

from bayesbrush.analysis import Analysis
from bayesbrush.project import edits
from bayesbrush.project.labels import Labels


def opener(model, megapixels, classes, folder):
    """A function that shows a painted photo, already read and not yet fitted, in a workspace."""
    pixels, labels = photo(megapixels)
    if classes > labels.max():  # a dab for each, on a grid
        labels[:] = 0
        height, width = labels.shape
        for number in range(classes):
            y, x = (number // 16 + 1) * height // 17, (number % 16 + 1) * width // 20
            labels[y : y + 3, x : x + 5] = number + 1
    PIL.Image.fromarray(pixels).save(path := Path(folder, "photo.bmp"))

    def painted(project, image):
        project = edits.change_settings(project, model=model)
        for _ in np.unique(labels[labels > 0]):
            project = edits.add_class(project)
        return edits.paint(project, 1, Labels.from_map(image, labels))

    analysis = Analysis().with_image(path)
    analysis = analysis.of(painted(analysis.project, analysis.load(analysis.project.images[0])))
    return lambda workspace: workspace.reset(analysis)


def seconds_to_new_overlay(session, action):
    """Until the whole image is covered by pictures made since the action, and they are painted."""
    old, start = list(session.canvas.overlay.tiles.values()), time.perf_counter()
    old_keys = {picture.cacheKey() for picture in old}

    def covered():
        areas = Counter()
        for (box, step), picture in session.canvas.overlay.tiles.items():
            if picture.cacheKey() not in old_keys:
                areas[step] += box.area
        return areas and max(areas.values()) >= session.workspace.image.bounds.area

    action()
    session.wait_until(covered)
    session.canvas.repaint()
    return time.perf_counter() - start


def measure(show, turns):
    session = Session()
    session.settle()
    first = seconds_to_new_overlay(session, lambda: show(session.workspace))
    session.settle()
    session.watch_stalls()
    (height, width), previews, finals = session.workspace.image.shape[:2], [], []
    for turn in range(turns):
        x, y, start = (0.85 + 0.01 * turn) * width, 0.5 * height, time.perf_counter()
        previews.append(seconds_to_new_overlay(session, lambda x=x, y=y: session.stroke((x, y), (x, y + 40))))
        if not session.overlay_is_current():
            session.seconds_to_overlay(lambda: None)
        finals.append(time.perf_counter() - start)
        session.pause(0.3)  # as a hand does
    slider = session.window.loss.slider
    steps = range(40, 40 + 4 * turns)
    slides = [session.seconds_to_overlay(lambda step=step: slider.setValue(step)) for step in steps]
    session.settle()
    stall = session.longest_stall
    session.close()
    return {
        "First answer": first,
        "Stroke, first overlay": statistics.median(previews),
        "Stroke, final overlay": statistics.median(finals),
        "Reject slider": statistics.median(slides),
        "Longest stall": stall,
    }


if __name__ == "__main__":
    model, megapixels, classes = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(opener(model, megapixels, classes, folder), turns=9 if classes < 50 else 2)))

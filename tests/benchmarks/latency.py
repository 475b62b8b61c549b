"""How soon the overlay follows a stroke or the reject slider, and how long the window ever stalls."""

import statistics
import time
from functools import partial
from pathlib import Path

from photos import hardware, photo
from session import Session

from bayesbrush.analysis import Analysis
from bayesbrush.data.image import ArrayImage
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels


def measure(model, megapixels):
    pixels, labels = photo(megapixels)
    image = ArrayImage(pixels)
    project = edits.change_settings(edits.add_image(Project(), image, Path("photo.png"), "photo"), model=model)
    for _ in range(4):
        project = edits.add_class(project)
    project = edits.paint(project, 1, Labels.from_map(image, labels))
    session, start = Session(), time.perf_counter()
    session.workspace.reset(Analysis(project))
    session.wait_until(lambda: session.canvas.overlay.tiles)
    first = time.perf_counter() - start
    session.settle()
    session.watch_stalls()
    strokes, slides = [], []
    for turn in range(9):
        x, y = (0.85 + 0.01 * turn) * pixels.shape[1], 0.5 * pixels.shape[0]
        strokes.append(session.seconds_to_overlay(partial(session.stroke, (x, y), (x, y + 40))))
        session.pause(0.3)  # as a hand does
    for value in range(60, 20, -1):
        slides.append(session.seconds_to_overlay(partial(session.window.loss.slider.setValue, value)))
    stall = session.longest_stall
    session.close()
    return first, statistics.median(strokes), statistics.median(slides), stall


if __name__ == "__main__":
    print(hardware())
    print("model, megapixels: first answer, stroke, slider, longest stall (ms)")
    for name in ("mixture", "auto"):
        small, large = measure(name, 2), measure(name, 24)
        for size, figures in (2, small), (24, large):
            print(f"{name}, {size}: " + ", ".join(f"{1000 * figure:.0f}" for figure in figures))
        print(f"  24 MP over 2 MP: stroke {large[1] / small[1]:.2f}, slider {large[2] / small[2]:.2f}", flush=True)

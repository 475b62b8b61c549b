"""Scrolling and sorting the review sheet at 200 and at 2,000 images: uv run python tests/benchmarks/sheet.py"""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import Qt
from session import Session

import bayesbrush as bb
from bayesbrush_app.gui.state.study import Request


def make_study(folder, count):
    rng, labels = np.random.default_rng(0), np.zeros((24, 24), np.uint8)
    labels[:, 2], labels[:, 20] = 1, 2
    (folder / "in").mkdir()
    for number in range(count):
        pixels = rng.normal(90, 10, (24, 24, 3)) + 60 * (np.arange(24) > rng.integers(6, 18))[:, None]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "in" / f"{number:04}.png")
    bb.fit(bb.read_image(folder / "in/0000.png"), labels, model="gaussian").save(folder / "p.bbrush")


def timed(action):
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def measure(folder, count):
    make_study(folder, count)
    session = Session()
    window, sheet = session.window, session.window.sheet
    window.files.open([folder / "p.bbrush"])
    session.settle()
    window.study.run(Request((str(folder / "in"),), str(folder / "out")))
    session.settle()
    assert len(sheet.cards.rows) == count
    session.watch_stalls()
    bar, frames = sheet.thumbnails.verticalScrollBar(), []
    for place in np.linspace(0, bar.maximum(), 100):
        bar.setValue(int(place))
        frames.append(timed(sheet.thumbnails.viewport().repaint))
        session.pause(0.016)
    sorting = timed(lambda: sheet.table.sortByColumn(3, Qt.SortOrder.DescendingOrder))
    print(f"{count:>5} images: a frame {np.median(frames):.1f} ms, a sort {sorting:.1f} ms, ", end="")
    print(f"longest stall {1000 * session.longest_stall:.0f} ms")
    session.close()


if __name__ == "__main__":
    for size in (200, 2000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size)

"""Peak memory while the window opens, pans, paints and exports a 32,768 × 32,768 RGB TIFF. It needs 4 GB of disk."""

import argparse
import resource
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from photos import hardware, photo
from session import Session

from bayesbrush_app.gui.widgets import dialogs

TILE = 512
# Two strokes for each class, on the 2048 × 1536 photo that the scan repeats.
STROKES = {1: [(1780, 300), (140, 900)], 2: [(430, 650), (1520, 800)], 3: [(900, 620), (1050, 560)]}


def write_scan(path, side):
    pixels = photo(2048 * 1536 / 1e6)[0]
    corners = ((y % 1536, x % 2048) for y in range(0, side, TILE) for x in range(0, side, TILE))
    tiles = (pixels[y : y + TILE, x : x + TILE] for y, x in corners)
    tifffile.imwrite(path, tiles, shape=(side, side, 3), dtype=np.uint8, tile=(TILE, TILE), bigtiff=True)


def run(path, model):
    session = Session()
    canvas, workspace = session.canvas, session.workspace

    def step(name, action):
        start = time.perf_counter()
        session.watch_stalls()
        action()
        session.settle()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        seconds, stall = time.perf_counter() - start, session.longest_stall
        print(
            f"{model}, {name}: {seconds:.1f} s, longest stall {1000 * stall:.0f} ms, peak so far {peak:.0f} MiB",
            flush=True,
        )

    def paint():
        workspace.change_settings(model=model)
        workspace.add_class()
        for class_id, places in STROKES.items():
            workspace.choose_class(class_id)
            for x, y in places:
                canvas.look(canvas.view.centred(x, y, 1))
                session.stroke((x, y), (x + 20, y + 40))
                session.settle()

    def pan():
        for place, zoom in zip(
            np.linspace(0.1, 0.9, 12) * canvas.view.bounds.right, [1, 0.8, 0.3, 0.12] * 3, strict=True
        ):
            canvas.look(canvas.view.centred(place, place, zoom))
            session.settle()

    step("open", partial(session.window.files.open, [path]))
    step("six strokes", paint)
    step("twelve views", pan)
    step("whole view", lambda: canvas.look(canvas.view.fitted()))
    with patch.object(dialogs, "ask_where", return_value=path.with_name("scan_classes.tif")):
        step("export", partial(session.window.exporting.image, "classes"))
    with tifffile.TiffFile(path.with_name("scan_classes.tif")) as written:
        assert written.pages[0].shape == workspace.image.shape[:2]
    session.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the scan is written, once, and the map")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--side", type=int, default=32768)
    options = parser.parse_args()
    scan = options.folder / f"scan_{options.side}.tif"
    if not scan.exists():
        options.folder.mkdir(parents=True, exist_ok=True)
        write_scan(scan, options.side)
    print(hardware())
    run(scan, options.model)

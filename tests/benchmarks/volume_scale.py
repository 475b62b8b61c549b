"""Time and peak memory while the window opens, paints and exports an isotropic Z stack with `auto` in 3D."""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from photos import hardware
from scipy import ndimage
from session import Session

from bayesbrush_app.gui.widgets import dialogs

sys.path.append(str(Path(__file__).parents[1]))
from volumes import blobs

VALUES, TRUTH = blobs((64, 256, 256))


def write_stack(path, side, planes):
    block, repeats = (16 * VALUES - 50).clip(0, 255).astype(np.uint8), (side // 256, side // 256)
    pages = (np.tile(block[z % len(block)], repeats) for z in range(planes))
    facts = {"axes": "ZYX", "unit": "um", "spacing": 0.5}
    tifffile.imwrite(
        path, pages, shape=(planes, side, side), dtype="u1", imagej=True, resolution=(2, 2), metadata=facts
    )


def paint(session, planes):
    for z in np.array([1, 2, 3]) * planes // 4:
        session.workspace.show_plane({"Z": int(z)})
        session.settle()
        session.canvas.look(session.canvas.view.centred(128, 128, 2))
        for class_id in (1, 2):
            session.workspace.choose_class(class_id)
            depth = ndimage.distance_transform_edt(TRUTH[z % len(TRUTH)] == class_id)
            for top in range(0, 256, 64):
                y, x = np.unravel_index(depth[top : top + 64].argmax(), (64, 256))
                session.stroke((x, top + y), (x + 1, top + y))
            session.settle()


def run(path, planes):
    session = Session()

    def step(name, action):
        start, cpu = time.perf_counter(), time.process_time()
        action()
        session.settle()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        print(f"{name}: {seconds:.1f} s ({cpu:.1f} of CPU), peak so far {peak:.0f} MiB", flush=True)

    step("open", lambda: session.window.files.open([path]))
    step("paint three planes", lambda: paint(session, planes))
    assert session.workspace.analysis.model().texture.in_depth
    with (
        patch.object(dialogs, "ask_where", return_value=path.with_name("classes.tif")),
        patch.object(dialogs, "choose", return_value="Whole stack"),
    ):
        step(f"export {planes} planes", lambda: session.window.exporting.image("classes"))
    with tifffile.TiffFile(path.with_name("classes.tif")) as written:
        assert written.series[0].shape[0] == planes
    session.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=2048, help="a multiple of 256")
    parser.add_argument("--planes", type=int, default=500)
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        write_stack(stack := Path(folder) / "stack.tif", options.side, options.planes)
        run(stack, options.planes)

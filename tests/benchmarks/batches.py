"""A batch's cost for each file as their number grows, how soon Ctrl-C stops it, and a large project's memory."""

import argparse
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from photos import hardware, photo

import bayesbrush as bb

COMMAND = "from bayesbrush_app.cli.main import main; main()"
OPEN = "import sys, bayesbrush as bb; project = bb.load_project(sys.argv[1]); project.classifier"
REFIT = f"{OPEN}; project.set_settings(seed=1); project.classifier"


def start(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.DEVNULL)


def cost(process, status=0):
    """Its seconds of CPU, and its peak memory in MB."""
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    assert process.returncode == status
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def many_planes(folder, counts):
    """Of 512 × 512 pixels, with balls that are counted in 3D."""
    y, x = np.indices((512, 512)) % 64 - 32

    def plane(z):
        inside = y**2 + x**2 + (z % 20 - 10) ** 2 * 4 < 256
        return np.random.default_rng(z).normal(80 + 80 * inside, 10).astype(np.uint8), inside

    pixels, inside = plane(10)
    bb.fit(pixels, 1 + inside, model="gaussian").save(folder / "p.bbrush")
    start_up, _ = cost(start(OPEN, folder / "p.bbrush"))
    for count in counts:
        path, planes = folder / f"{count}.tif", (plane(z)[0] for z in range(count))
        tifffile.imwrite(path, planes, shape=(count, 512, 512), dtype="u1", imagej=True, metadata={"axes": "ZYX"})
        command = "classify", folder / "p.bbrush", path, "--stack", "--objects", 2, "-o", folder / f"out{count}"
        seconds, peak = cost(start(COMMAND, *command))
        print(f"{count:,} planes: {1000 * (seconds - start_up) / count:.0f} ms of CPU each, {peak:.0f} MB")


def many_files(folder, counts):
    pixels, labels = photo(0.25)
    bb.fit(pixels, labels, model="gaussian").save(folder / "p.bbrush")
    rng = np.random.default_rng(0)
    start_up, _ = cost(start(OPEN, folder / "p.bbrush"))
    for count in counts:
        (inputs := folder / f"in{count}").mkdir()
        for number, (y, x) in enumerate(rng.integers(0, 400, (count, 2))):
            PIL.Image.fromarray(pixels[y : y + 16, x : x + 16]).save(inputs / f"{number}.png")
        for run in ("first run", "all done already"):
            seconds, peak = cost(start(COMMAND, "classify", folder / "p.bbrush", inputs, "-o", folder / f"out{count}"))
            print(f"{count:,} files, {run}: {1000 * (seconds - start_up) / count:.1f} ms of CPU each, {peak:.0f} MB")


def write_photos(folder, pixels, count):
    """A comment after the picture makes each file another."""
    PIL.Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=80)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(encoded.getvalue() + str(number).encode())
    return sorted(folder.iterdir())


def ctrl_c(folder):
    bb.fit(*photo(1)).save(folder / "p.bbrush")
    write_photos(folder / "in", photo(24)[0], 4)
    for wait in (3, 5, 8):
        process = start(COMMAND, "classify", folder / "p.bbrush", folder / "in", "-o", folder / f"out{wait}")
        time.sleep(wait)
        process.send_signal(signal.SIGINT)
        pressed = time.perf_counter()
        cost(process, 130)
        print(f"Ctrl-C {wait} s into 24-megapixel photos: it ends {time.perf_counter() - pressed:.2f} s later")


def write_project(folder, count, painted):
    (pixels, labels), project = photo(12), bb.Project()
    for number, path in enumerate(write_photos(folder / "in", pixels, count)):
        project.add_image(path, labels if number < painted else None)
    project.save(folder / "p.bbrush")


def large_project(folder, count, painted):
    # Elsewhere, since a process's peak memory counts that of the process that started it.
    with ProcessPoolExecutor(1) as elsewhere:
        elsewhere.submit(write_project, folder, count, painted).result()
    for name, code in ("open", OPEN), ("open and fit again", REFIT):
        seconds, peak = cost(start(code, folder / "p.bbrush"))
        print(f"{count} photos of 12 megapixels, {painted} painted, {name}: {peak:.0f} MB, {seconds:.1f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["files", "planes", "ctrl-c", "project"])
    parser.add_argument("--files", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--planes", type=int, nargs="+", default=[20, 600])
    parser.add_argument("--photos", type=int, default=500)
    parser.add_argument("--painted", type=int, default=50)
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        if options.part == "files":
            many_files(Path(scratch), options.files)
        elif options.part == "planes":
            many_planes(Path(scratch), options.planes)
        elif options.part == "ctrl-c":
            ctrl_c(Path(scratch))
        else:
            large_project(Path(scratch), options.photos, options.painted)

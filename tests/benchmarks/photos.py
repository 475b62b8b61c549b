"""A camera-sized test photo with strokes, and the clock that the speed benchmarks share."""

import os
import platform
import statistics
import time
from pathlib import Path

import numpy as np
import PIL.Image

from bayesbrush_app.examples import example

NOISE = 7  # grey levels: enough to give 12 megapixels about a million colours


def photo(megapixels, noise=NOISE):
    """The bundled coffee cup at 4:3 with sensor noise, and its strokes of four classes."""
    analysis = example("coffee")
    project, images = analysis.project, analysis.images
    height = round((megapixels * 1e6 * 3 / 4) ** 0.5)
    size, rng = (round(height * 4 / 3), height), np.random.default_rng(0)
    pixels = np.array(PIL.Image.fromarray(np.asarray(images[1])).resize(size, PIL.Image.Resampling.BICUBIC))
    for rows in np.array_split(pixels, 64):
        rows[:] = (rows + noise * rng.standard_normal(rows.shape, np.float32)).round().clip(0, 255)
    small, (old_height, old_width) = project.images[0].labels, project.images[0].size
    y, x = np.divmod(small.indices, old_width)
    labels = np.zeros(pixels.shape[:2], np.uint8)
    labels[y * height // old_height, x * size[0] // old_width] = small.class_ids
    return pixels, labels


def timed(prepare, repeats=9):
    """The median seconds of what `prepare` returns, prepared afresh each time, and its last result."""
    times = []
    for _ in range(repeats):
        work = prepare()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def hardware():
    described = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    name = next((line.split(": ")[1] for line in described if line.startswith("model name")), platform.processor())
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}, NumPy {np.__version__}"

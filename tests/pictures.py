"""Small image files for the window and the command line."""

import numpy as np
import PIL.Image

STRIPES = np.array([[60, 140, 50], [190, 120, 30], [235, 235, 230]])


def stripes(seed=0, noise=14, height=60, width=90):
    """Three noisy upright stripes, and the class of each pixel."""
    truth = np.broadcast_to(np.arange(width) * 3 // width + 1, (height, width)).astype(np.uint8)
    pixels = STRIPES[truth - 1] + np.random.default_rng(seed).normal(0, noise, (height, width, 3))
    return pixels.clip(0, 255).astype(np.uint8), truth


def strokes(truth):
    labels = np.zeros_like(truth)
    labels[6::12] = truth[6::12]
    return labels


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)
    return path


def load(path):
    with PIL.Image.open(path) as picture:
        return np.array(picture)

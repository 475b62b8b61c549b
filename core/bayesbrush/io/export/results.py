"""Labels and confusion matrices as files."""

import re
from pathlib import Path
from typing import Any

from bayesbrush.data.image import Image
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.io.export.maps import action_names
from bayesbrush.io.export.rasters import Raster, write_map
from bayesbrush.io.export.render import palette
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.io.tables.losses import CORNER
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels

_LONGEST_NAME_IN_FILE = 40


def write_labels(path: Path, project: Project, image: Image, labels: Labels) -> None:
    """The strokes as a palette image, with 0 for unlabelled."""
    raster = Raster(path, palette=palette(project), class_names=action_names(project))
    write_map(raster, [(image, lambda cell: labels.raster(cell, image.shape[1]))])


def write_confusion(path: Path, project: Project, confusion: Confusion) -> None:
    loss = confusion.loss
    rows = zip(project.names(loss.action_ids), confusion.counts.tolist(), strict=True)
    write_csv(path, [[CORNER, *project.names(loss.class_ids)], *([name, *counts] for name, counts in rows)])


def confusion_figures(project: Project, confusion: Confusion) -> dict[str, Any]:
    """In plain values, as for JSON."""
    names = {"classes": project.names(confusion.loss.class_ids), "actions": project.names(confusion.loss.action_ids)}
    keys = "accuracy", "reject_rate", "mean_loss", "method", "coverage", "kappa", "precision", "recall"
    return names | {"confusion": confusion.counts.tolist()} | {key: getattr(confusion, key) for key in keys}


def name_in_file(name: str) -> str:
    """A user's text as part of a file name, on any system."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:_LONGEST_NAME_IN_FILE]

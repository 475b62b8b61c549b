"""`bayesbrush train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from bayesbrush import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.data.image import Image
from bayesbrush.io.labels.label_files import read_labels
from bayesbrush.io.project.project_file import write_project
from bayesbrush.io.project.project_images import with_image_file
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_labels, import_table
from bayesbrush.project.training import Trainer
from bayesbrush_app.cli import common
from bayesbrush_app.cli.common import require_usage
from bayesbrush_app.cli.setting_flags import apply_setting_flags, with_setting_flags

Paths = list[Path] | None


@with_setting_flags
def train(
    output: Annotated[Path, Option("-o", "--output", help="The project to write.")],
    images: Annotated[Paths, typer.Argument(metavar="[IMAGE]...", help="Images to learn from.")] = None,
    labels: Annotated[Paths, Option(help="A label image or Labkit file; once for each image.")] = None,
    samples: Annotated[Paths, Option(help="A sample table; may be repeated.")] = None,
    zero_is_class: common.ZeroIsClass = False,
    loss: common.LossFile = None,
    reject_cost: common.RejectCost = None,
    **settings: Any,
) -> None:
    """Fit a classifier to labelled images or sample tables, and save it as a project."""
    images, labels, samples = images or [], labels or [], samples or []
    require_usage(images or samples, "Give an IMAGE with --labels, or a table with --samples.")
    require_usage(len(images) == len(labels) or (samples and not labels), "Give --labels once for each IMAGE.")
    common.require_not_an_input(output, *images, *labels, *samples, loss)
    project, opened = _gathered(images, labels, samples, zero_is_class)
    with common.usage():
        project = apply_setting_flags(project, settings)
    project = common.with_loss(project, loss, reject_cost)
    fitted = Trainer().model(project, opened)
    write_project(output, project, fitted)
    total = counted(int(project.sample_counts.sum()), "sample")
    names = ", ".join(project.names(fitted.class_ids))
    print(f"Fitted {project.settings.model} to {total} of {names}. {fitted.note}".strip())
    print(f"Saved {output}.")


def _gathered(
    images: list[Path], labels: list[Path], tables: list[Path], zero_is_class: bool
) -> tuple[Project, dict[int, Image]]:
    project, opened = Project(), {}
    for image_id, path in enumerate(images, 1):
        project, image = with_image_file(project, path)
        opened[image_id] = image
        if labels:
            found = read_labels(labels[image_id - 1], image.shape[:2], zero_is_class)
            project = import_labels(project, image_id, image, found)
    for path in tables:
        project = import_table(project, read_sample_table(path), opened)
    if not project.sample_counts.any():
        raise BayesBrushError("There are no samples to learn from: no pixel that holds data is labelled.")
    if labels and len(project.classes) == 1 and not zero_is_class:
        raise BayesBrushError(f"{labels[0].name} has only one class; if its 0 is a class too, add --zero-is-class.")
    return project, opened

"""`bayesbrush train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from bayesbrush import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.io.project.project_file import make_room
from bayesbrush.project.imports import LabelOptions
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
    analysis = _gathered(images, labels, samples, zero_is_class)
    with common.usage():
        project = apply_setting_flags(analysis.project, settings)
    analysis = analysis.of(common.with_loss(project, loss, reject_cost))
    model = analysis.model()
    common.warn(make_room(output, "train"))
    analysis.save(output, "train")
    total = counted(int(project.sample_counts.sum()), "sample")
    names = ", ".join(project.names(model.class_ids))
    print(f"Fitted {project.settings.model} to {total} of {names}. {model.note}".strip())
    print(f"Saved {output}.")


def _gathered(images: list[Path], labels: list[Path], tables: list[Path], zero_is_class: bool) -> Analysis:
    analysis = Analysis()
    for place, path in enumerate(images):
        analysis = analysis.with_image(path)
        if labels:
            analysis, notes = analysis.with_labels(
                analysis.project.images[-1], labels[place], LabelOptions(zero_is_class)
            )
            common.warn(*notes)
    for path in tables:
        analysis = analysis.with_table(path)
    if not analysis.project.sampled_ids:
        raise BayesBrushError("There are no samples to learn from: no pixel that holds data is labelled.")
    if labels and len(analysis.project.classes) == 1 and not zero_is_class:
        raise BayesBrushError(f"{labels[0].name} has only one class; if its 0 is a class too, add --zero-is-class.")
    return analysis

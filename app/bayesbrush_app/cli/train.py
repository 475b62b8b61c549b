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
from bayesbrush.model.features.pixel import channel_choices
from bayesbrush.model.settings import COLOUR_SPACES, COVARIANCES, MODELS, make_settings
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_labels, import_table
from bayesbrush.project.training import Trainer
from bayesbrush_app import typed_values
from bayesbrush_app.cli import common
from bayesbrush_app.cli.common import require_usage

Text = str | None
Whole = int | None
Number = float | None
Paths = list[Path] | None


def train(
    context: typer.Context,
    output: Annotated[Path, Option("-o", "--output", help="The project to write.")],
    images: Annotated[Paths, typer.Argument(metavar="[IMAGE]...", help="Images to learn from.")] = None,
    labels: Annotated[Paths, Option(help="A label image or Labkit file; once for each image.")] = None,
    samples: Annotated[Paths, Option(help="A sample table; may be repeated.")] = None,
    zero_is_class: common.ZeroIsClass = False,
    loss: common.LossFile = None,
    reject_cost: common.RejectCost = None,
    model: Annotated[Text, Option(help=f"{', '.join(MODELS)}. The default is auto.")] = None,
    components: Annotated[Text, Option(help="For mixture: a count, one for each class as 2,3,2, or bic.")] = None,
    covariance: Annotated[Text, Option(help=f"For mixture: {', '.join(COVARIANCES)}.")] = None,
    bins: Annotated[Whole, Option(help="For histogram: bins on each axis.")] = None,
    channels: Annotated[Text, Option(help="Counted from 1, as 1,3 or 1-7, or by name.")] = None,
    colour_space: Annotated[Text, Option("--colour-space", "--colour_space", help=", ".join(COLOUR_SPACES))] = None,
    priors: Annotated[Text, Option(help="equal, samples, image, or a number for each class.")] = None,
    smoothing: Annotated[Number, Option(help="From 0 to 16. The default is 0, except for auto.")] = None,
    seed: Annotated[Whole, Option(help="For everything random.")] = None,
    something_else: Annotated[Number, Option(help="The prior of a class unlike all samples, such as 0.01.")] = None,
    tolerance: Annotated[Number, Option(help="For mixture: EM stops at a smaller gain than this.")] = None,
    restarts: Annotated[Whole, Option(help="For mixture: keep the best of this many starts.")] = None,
    start_means: Annotated[list[str] | None, Option(help="For mixture: CLASS=1,2/3,4; may be repeated.")] = None,
    prior_alpha: Annotated[Number, Option(help="The Dirichlet count added to each class.")] = None,
    prior_mean: Annotated[Text, Option(help="For bayesian: m, a number for each feature.")] = None,
    prior_beta: Annotated[Number, Option(help="For bayesian: how many samples m is worth.")] = None,
    prior_nu: Annotated[Number, Option(help="For bayesian: the degrees of freedom.")] = None,
    prior_scatter: Annotated[Text, Option(help="For bayesian: one number, a diagonal, or rows as 1,0/0,1.")] = None,
) -> None:
    """Fit a classifier to labelled images or sample tables, and save it as a project."""
    images, labels, samples = images or [], labels or [], samples or []
    require_usage(images or samples, "Give an IMAGE with --labels, or a table with --samples.")
    require_usage(len(images) == len(labels) or (samples and not labels), "Give --labels once for each IMAGE.")
    common.require_not_an_input(output, *images, *labels, *samples, loss)
    project, opened = _gathered(images, labels, samples, zero_is_class)
    given = {name: value for name, value in context.params.items() if name in vars(project.settings)}
    with common.usage():
        project = edits.change_settings(project, **vars(make_settings(project.class_ids, _parsed(project, given))))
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


def _parsed(project: Project, given: dict[str, Any]) -> dict[str, Any]:
    values = {name: value for name, value in given.items() if value not in (None, (), [])}
    if "channels" in values and project.channels:
        names = channel_choices(project.channels, values.get("colour_space", "").lower())
        values["channels"] = typed_values.channels(values["channels"], names)
    if "components" in values:
        values["components"] = typed_values.components(values["components"])
    if not values.get("priors", "equal").isalpha():
        values["priors"] = typed_values.numbers(values["priors"])
    for name in {"prior_mean", "prior_scatter"} & set(values):
        values[name] = typed_values.rows(values[name])
    if "start_means" in values:
        values["start_means"] = dict(_start_means(project, text) for text in values["start_means"])
    return values


def _start_means(project: Project, text: str) -> tuple[int, object]:
    name, _, means = text.rpartition("=")
    if not (category := project.find(name)):
        raise BayesBrushError(f"--start-means must begin with a class and =, and “{name}” is not a class.")
    return category.id, typed_values.rows(means)

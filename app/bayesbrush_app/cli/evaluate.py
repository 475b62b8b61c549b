"""`bayesbrush evaluate` and `bayesbrush report`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush.api.classifier import require_fit
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.validation import ESTIMATES, on_table, validate
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.project.project_file import OpenedProject, read_project
from bayesbrush.io.project.project_images import open_project_images
from bayesbrush.io.truth import against_truth_file, read_test_table
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project
from bayesbrush_app.cli import common
from bayesbrush_app.cli.common import require_usage
from bayesbrush_app.wording import figures, percent


def evaluate(
    project: common.ProjectFile,
    image: Annotated[Path | None, typer.Argument(metavar="[IMAGE]", help="An image to score against --truth.")] = None,
    truth: Annotated[Path | None, Option(help="A label image of the true classes.")] = None,
    samples: Annotated[Path | None, Option(help="A table of test samples.")] = None,
    estimate: Annotated[str | None, Option(help=f"With no truth given: {', '.join(ESTIMATES)}.")] = None,
    zero_is_class: common.ZeroIsClass = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print a confusion matrix and its figures. With no truth given, it cross-validates."""
    require_usage((image is None) == (truth is None), "Give IMAGE and --truth together.")
    require_usage(sum(map(bool, (truth, samples, estimate))) < 2, "Give only one of --truth, --samples and --estimate.")
    require_usage(estimate in (None, *ESTIMATES), f"--estimate must be one of {', '.join(ESTIMATES)}.")
    opened = read_project(project)
    document = opened.project
    with common.progress_bar("Evaluating"):
        if image and truth:
            confusion = _against_truth(opened, image, truth, zero_is_class)
        elif samples:
            confusion = on_table(opened.require_model(), read_test_table(document, samples)).confusion(document.loss)
        else:
            tested = validate(opened.trainer(), document, open_project_images(document), estimate or "cross-validation")
            confusion = tested.confusion(document.loss)
    print(_as_json(document, confusion) if as_json else _as_text(document, confusion))


def report(
    project: common.ProjectFile, output: Annotated[Path, Option("-o", "--output", help="The HTML file to write.")]
) -> None:
    """Write one self-contained HTML file about a project."""
    from bayesbrush_app.report.build import write_report

    opened = read_project(project)
    common.require_not_an_input(output, project, *(entry.path for entry in opened.project.images))
    with common.progress_bar("Reporting"):
        write_report(output, project.stem, opened.project, open_project_images(opened.project), opened.trainer())
    print(f"Saved {output}.")


def _against_truth(opened: OpenedProject, image: Path, truth: Path, zero_is_class: bool) -> Confusion:
    model, picture = opened.require_model(), open_image(image)
    require_fit(model, picture, image.name)
    return against_truth_file(opened.project, Predictor(model, picture), truth, zero_is_class)


def _as_json(project: Project, confusion: Confusion) -> str:
    names = {"classes": project.names(confusion.loss.class_ids), "actions": project.names(confusion.loss.action_ids)}
    keys = "accuracy", "reject_rate", "mean_loss", "method", "coverage", "kappa", "precision", "recall"
    return json.dumps(names | {"confusion": confusion.counts.tolist()} | {key: getattr(confusion, key) for key in keys})


def _as_text(project: Project, confusion: Confusion) -> str:
    precision = [*map(percent, confusion.precision), *[""] * len(confusion.counts)]
    actions = zip(project.names(confusion.loss.action_ids), confusion.counts.tolist(), precision, strict=False)
    rows = [
        ["I decide \\ it really is", *project.names(confusion.loss.class_ids), "Precision"],
        *([name, *map(str, counts), rate] for name, counts, rate in actions),
        ["Recall", *map(percent, confusion.recall)],
    ]
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))]
    table = [
        " ".join([row[0].ljust(widths[0]), *(c.rjust(w + 1) for c, w in zip(row[1:], widths[1:], strict=False))])
        for row in rows
    ]
    return "\n".join([f"{confusion.method}.", "", *table, "", *(f"{k}: {v}" for k, v in figures(confusion).items())])

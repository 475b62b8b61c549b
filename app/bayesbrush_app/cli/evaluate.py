"""`bayesbrush evaluate` and `bayesbrush report`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.validation import ESTIMATES
from bayesbrush.io.images.opening import open_image
from bayesbrush.project.document import Project
from bayesbrush.project.imports import LabelOptions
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
    analysis = Analysis.open(project)
    document = analysis.project
    with common.progress_bar("Evaluating"):
        if image and truth:
            picture = open_image(image, reading=document.reading)
            confusion = analysis.against_truth(picture, image.name, truth, LabelOptions(zero_is_class)).confusion
        elif samples:
            confusion = analysis.test_on(samples).confusion(document.loss)
        else:
            confusion = analysis.validate(estimate or "cross-validation").confusion(document.loss)
    common.warn(*analysis.warnings())
    print(_as_json(document, confusion) if as_json else _as_text(document, confusion))


def report(
    project: common.ProjectFile, output: Annotated[Path, Option("-o", "--output", help="The HTML file to write.")]
) -> None:
    """Write one self-contained HTML file about a project."""
    from bayesbrush_app.report.build import write_report

    analysis = Analysis.open(project)
    common.require_not_an_input(output, project, *(entry.path for entry in analysis.project.images))
    with common.progress_bar("Reporting"):
        write_report(output, project.stem, analysis)
    common.warn(*analysis.warnings())
    print(f"Saved {output}.")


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

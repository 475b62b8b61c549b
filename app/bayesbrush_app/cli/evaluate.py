"""`bayesbrush evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from bayesbrush import options
from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.io.export.results import confusion_figures
from bayesbrush.measure.objects.kinds import Examples
from bayesbrush.project.document import Project
from bayesbrush.project.imports import LabelOptions
from bayesbrush.project.kinds import as_classes
from bayesbrush_app.cli import common
from bayesbrush_app.cli.flags import LABELS, READING, given, with_flags
from bayesbrush_app.wording import as_columns, figures, percent


@with_flags(LABELS, READING)
def evaluate(
    project: common.ProjectFile,
    image: Annotated[Path | None, typer.Argument(metavar="[IMAGE]", help="An image to score against --truth.")] = None,
    truth: Annotated[Path | None, Option(help="A label image of the true classes.")] = None,
    samples: Annotated[Path | None, Option(help="A table of test samples.")] = None,
    estimate: Annotated[str | None, Option(help=f"With no truth given: {', '.join(options.ALL_ESTIMATES)}.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **flags: Any,
) -> None:
    """Print a confusion matrix and its figures. With no truth given, it cross-validates."""
    with common.usage():
        options.require_one_estimate(image is not None, truth is not None, samples is not None, estimate)
        options.reading_from(given(flags, READING))
    common.require_usage(image or not given(flags, READING), "The options for reading a file need an IMAGE.")
    analysis = Analysis.open(project)
    document = analysis.project
    with common.progress_bar("Evaluating"):
        if image and truth:
            mapper = analysis.mapper()
            picture = mapper.open(image, mapper.reading(image, given(flags, READING)))
            confusion = analysis.against_truth(
                picture, image.name, truth, LabelOptions(**given(flags, LABELS))
            ).confusion
        elif samples:
            confusion = analysis.test_on(samples).confusion(document.loss)
        else:
            confusion = analysis.confusion(estimate or "cross-validation")
    common.warn(*analysis.warnings())
    if estimate == options.KINDS:
        common.warn(*Examples.of(analysis.with_known_examples.project).notes)
        document = as_classes(document)
    print(json.dumps(confusion_figures(document, confusion)) if as_json else _as_text(document, confusion))


def _as_text(project: Project, confusion: Confusion) -> str:
    precision = [*map(percent, confusion.precision), *[""] * len(confusion.counts)]
    actions = zip(project.names(confusion.loss.action_ids), confusion.counts.tolist(), precision, strict=False)
    rows = [
        ["I decide \\ it really is", *project.names(confusion.loss.class_ids), "Precision"],
        *([name, *(f"{count:.0f}" for count in counts), rate] for name, counts, rate in actions),
        ["Recall", *map(percent, confusion.recall)],
    ]
    return "\n".join(
        [f"{confusion.method}.", "", as_columns(rows), "", *(f"{k}: {v}" for k, v in figures(confusion).items())]
    )

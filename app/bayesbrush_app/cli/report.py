"""`bayesbrush report` and `bayesbrush figure`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bayesbrush.analysis import Analysis
from bayesbrush.batch.change import read_change
from bayesbrush.batch.study import Study
from bayesbrush.io.files import move_aside
from bayesbrush_app.cli import common
from bayesbrush_app.plots.figure import is_our_figure, kind_of, save
from bayesbrush_app.plots.paper import CONTENTS, FigureOptions, paper_figure


def report(
    project: common.ProjectFile,
    output: Annotated[Path, Option("-o", "--output", help="The HTML file to write.")],
    results: Annotated[
        Path | None, Option(help="A folder that classify or change wrote, whose findings are added.")
    ] = None,
) -> None:
    """Write one self-contained HTML file about a project."""
    from bayesbrush_app.report.build import is_our_report, write_report

    analysis = Analysis.open(project)
    common.require_not_an_input(output, project, *(entry.path for entry in analysis.project.images))
    change = read_change(results) if results else None
    study = Study.read(results) if results and not change else None
    common.require_usage(study is None or study.rows, f"{results} holds no current results of classify.")
    analysis.model()
    if output.exists() and not is_our_report(output):
        common.warn(move_aside(output))
    with common.progress_bar("Reporting"):
        write_report(output, project.stem, analysis, study=study, change=change)
    common.warn(*analysis.warnings())
    print(f"Saved {output}.")


def figure(
    project: common.ProjectFile,
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="The image to show.")],
    output: Annotated[Path, Option("-o", "--output", help="A .png, .svg or .pdf file.")],
    show: Annotated[str, Option(help=f"{', '.join(CONTENTS)}.")] = FigureOptions.content,
    width: Annotated[float, Option(help="In millimetres.")] = FigureOptions.width_mm,
    dpi: Annotated[int, Option(help="Pixels to the inch.")] = FigureOptions.dpi,
) -> None:
    """Draw an image and its map for a paper, with a legend and a scale bar."""
    with common.usage():
        chosen = FigureOptions(show.lower(), width, dpi)
        kind_of(output)
    analysis = Analysis.open(project)
    common.require_not_an_input(output, image, *(entry.path for entry in analysis.project.images))
    mapper = analysis.mapper()
    picture = mapper.open(image, mapper.reading(image, {}))
    with common.progress_bar("Drawing"):
        class_map = mapper.survey(mapper.predictor(picture, image.name), mapper.marks(image)).exported_map
        page = paper_figure(analysis.project, picture, class_map, picture.metadata.pixel_size, chosen)
    if output.exists() and not is_our_figure(output):
        common.warn(move_aside(output))
    save(page, output)
    print(f"Saved {output}.")

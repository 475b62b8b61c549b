"""Gathering a report's parts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from bayesbrush import __version__
from bayesbrush._util.threads import part_of_progress
from bayesbrush.analysis import Analysis
from bayesbrush.batch.study import Study
from bayesbrush.data.ids import REJECT
from bayesbrush.evaluation.map_check import Truth, as_run
from bayesbrush.io.files import reading, write_text
from bayesbrush.measure.areas import areas
from bayesbrush.measure.survey import Volume
from bayesbrush.model.auto.model import texture_of
from bayesbrush.model.model import Model
from bayesbrush.model.settings import DECLARATIONS
from bayesbrush.project.document import Project, plane_label
from bayesbrush_app import wording
from bayesbrush_app.plots.figure import encoded
from bayesbrush_app.plots.gallery import model_figures
from bayesbrush_app.report.methods import methods_paragraph
from bayesbrush_app.report.sections import Checked, data_address, image_section

_MARK = "– BayesBrush report</title>".encode()


def write_report(
    path: Path,
    title: str,
    analysis: Analysis,
    truths: Mapping[int, Truth] | None = None,
    study: Study | None = None,
    volumes: Mapping[str, Sequence[Volume]] | None = None,
) -> None:
    """`truths` are results against ground-truth masks, by image token. `volumes` are those at hand, by file name."""
    project, model, samples = analysis.project, analysis.model(), analysis.samples()
    tested, present = analysis.validate(), [entry for entry in project.images if analysis.has_image(entry)]
    confusion, sections = tested.confusion(project.loss), []
    steps = len(present) + 1  # the last is the plots
    for number, entry in enumerate(present):
        with part_of_progress(number / steps, 1 / steps):
            sections.append(image_section(analysis, entry, dict(truths or {})))
    study_checked = Checked.of(project, project.study_check)
    figures = model_figures(analysis, tested)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        title=title,
        version=__version__,
        project=project,
        model=model,
        words=wording,
        areas=areas,
        sections=sections,
        volumes=volumes or {},
        plane_label=plane_label,
        study=study,
        study_is_current=study is None or study.is_current(analysis.of(as_run(project, study.choices)).mapper()),
        study_rejects=bool(study and any(row.counts[REJECT] for row in study.rows)),
        study_checked=study_checked,
        missing=[entry.name for entry in analysis.missing],
        warnings=analysis.warnings(),
        channels=model.space.pixel.channels.names,
        statistics={
            key: wording.means_and_spreads(samples.values[samples.class_ids == key]) for key in samples.classes
        },
        settings=_settings(project, model),
        confusion=confusion,
        plots={name: data_address("png", encoded(drawing, "png")) for name, drawing in figures.items()},
        methods=methods_paragraph(
            project, model, len(analysis.training_set().samples), confusion, sections, study_checked
        ),
    )
    write_text(path, page)


def is_our_report(path: Path) -> bool:
    with reading(path, "a report"), path.open("rb") as file:
        return _MARK in file.read(4096)


def _settings(project: Project, model: Model) -> dict[str, str]:
    settings, names = project.settings, project.setting_names()
    always = {"model": settings.model, "priors": settings.priors, "adapt": settings.adapts, "seed": settings.seed}
    shown = always | settings.changed() | {"smoothing": round(model.smoothing, 2)}
    texts = {
        name: DECLARATIONS[name].kind.as_text(value, names) for name, value in shown.items() if settings.uses(name)
    }
    return texts | ({"scale": str(texture.scale)} if (texture := texture_of(model)) else {})

"""Gathering a report's parts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from bayesbrush import __version__
from bayesbrush._util.threads import part_of_progress
from bayesbrush.analysis import Analysis
from bayesbrush.batch.change import checked_change
from bayesbrush.batch.study import Study
from bayesbrush.data.ids import REJECT
from bayesbrush.evaluation.map_check import Truth, as_run
from bayesbrush.io.files import reading, write_text
from bayesbrush.measure.areas import areas
from bayesbrush.measure.objects.kinds import Examples, held_out_confusion
from bayesbrush.measure.survey import Volume
from bayesbrush.model.auto.model import texture_of
from bayesbrush.model.model import Model
from bayesbrush.model.settings import DECLARATIONS
from bayesbrush.project.document import Project, plane_label
from bayesbrush.project.kinds import as_classes
from bayesbrush.tables.change import Change
from bayesbrush.tables.definitions import as_dicts, table
from bayesbrush_app import wording
from bayesbrush_app.plots.comparison import SIZE, comparison_figure
from bayesbrush_app.plots.figure import PAGE, Drawing, encoded
from bayesbrush_app.plots.gallery import model_figures
from bayesbrush_app.report.findings import Compared, change_methods, comparison_methods, kind_methods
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
    change: Change | None = None,
) -> None:
    """`truths` are results against ground-truth masks, by image token. `volumes` are those at hand, by file name."""
    analysis = analysis.with_examples()
    project, model, samples = analysis.project, analysis.model(), analysis.samples()
    tested, present = analysis.validate(), [entry for entry in project.images if analysis.has_image(entry)]
    confusion, sections = tested.confusion(project.loss), []
    steps = len(present) + 1  # the last is the plots
    for number, entry in enumerate(present):
        with part_of_progress(number / steps, 1 / steps):
            sections.append(image_section(analysis, entry, dict(truths or {})))
    study_checked = Checked.of(project, project.study_check)
    compared, examples = Compared.of(study), Examples.of(project)
    kind_confusion = held_out_confusion(project) if examples.suffice else None
    corrected = checked_change(project, change) if change else None
    sentences = [
        methods_paragraph(project, model, len(analysis.training_set().samples), confusion, sections, study_checked),
        *kind_methods(project, kind_confusion),
        *map(comparison_methods, compared.comparisons),
        *([change_methods(corrected)] if change else []),
    ]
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
        study_sizes=_study_table(study, "sizes"),
        study_kinds=_study_table(study, "kinds"),
        comparisons=[(found, _picture(comparison_figure(found), SIZE)) for found in compared.comparisons],
        lost_comparisons=compared.problems,
        change=change,
        checked_change=corrected,
        kinds=as_classes(project),
        kind_confusion=kind_confusion,
        missing=[entry.name for entry in analysis.missing],
        warnings=[*analysis.warnings(), *examples.notes],
        channels=model.space.pixel.channels.names,
        statistics={
            key: wording.means_and_spreads(samples.values[samples.class_ids == key]) for key in samples.classes
        },
        settings=_settings(project, model),
        confusion=confusion,
        plots={name: _picture(drawing, PAGE) for name, drawing in figures.items()},
        methods=" ".join(sentences),
    )
    write_text(path, page)


def is_our_report(path: Path) -> bool:
    with reading(path, "a report"), path.open("rb") as file:
        return _MARK in file.read(4096)


def _study_table(study: Study | None, name: str) -> list[dict[str, Any]]:
    return as_dicts(table(name, study.named, study.rows)) if study and study.legend else []


def _picture(drawing: Drawing, size: tuple[int, int]) -> str:
    return data_address("png", encoded(drawing, "png", size))


def _settings(project: Project, model: Model) -> dict[str, str]:
    settings, names = project.settings, project.setting_names()
    always = {"model": settings.model, "priors": settings.priors, "adapt": settings.adapts, "seed": settings.seed}
    shown = always | settings.changed() | {"smoothing": round(model.smoothing, 2)}
    texts = {
        name: DECLARATIONS[name].kind.as_text(value, names) for name, value in shown.items() if settings.uses(name)
    }
    return texts | ({"scale": str(texture.scale)} if (texture := texture_of(model)) else {})

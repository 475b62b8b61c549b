"""Gathering a report's parts."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from bayesbrush import __version__
from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map, part_of_progress, with_progress
from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.map_check import Truth, estimate, map_signature
from bayesbrush.io.export.render import Stretch, palette
from bayesbrush.io.files import write_text
from bayesbrush.measure.areas import areas
from bayesbrush.model.decision.loss import for_classes
from bayesbrush.model.fitted import Model
from bayesbrush.model.settings import DECLARATIONS
from bayesbrush.predict.class_map import count_actions
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush_app import wording
from bayesbrush_app.plots.figure import encoded
from bayesbrush_app.plots.gallery import model_figures
from bayesbrush_app.report.methods import check_sentence, methods_paragraph

_PICTURE_SIDE = 900
_MOST_CHANNELS_LISTED = 8


def write_report(path: Path, title: str, analysis: Analysis, truths: Mapping[int, Truth] | None = None) -> None:
    """`truths` are results against ground-truth masks, by image token."""
    project, images = analysis.project, analysis.images
    model, training, tested = analysis.model(), analysis.training_set(), analysis.validate()
    confusion, samples = tested.confusion(project.loss), analysis.samples()
    present, sections = [entry for entry in project.images if entry.id in images], []
    for number, entry in enumerate(present):
        with part_of_progress(number / len(present), 1 / len(present)):
            image = images[entry.id]
            section = _image_section(project, entry, analysis.predictor(entry))
        truth = (truths or {}).get(image.token)
        current = truth and truth.map_signature == map_signature(project)
        sections.append(section | {"truth": truth.confusion if truth and current else None})
    drawings = model_figures(analysis, tested)
    by_class = {key: samples.values[samples.class_ids == key, :_MOST_CHANNELS_LISTED] for key in samples.classes}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        title=title,
        version=__version__,
        project=project,
        model=model,
        words=wording,
        sections=sections,
        missing=[entry.name for entry in analysis.missing],
        warnings=analysis.warnings(),
        channels=model.space.pixel.channels.names[:_MOST_CHANNELS_LISTED],
        statistics={key: wording.means_and_spreads(values) for key, values in by_class.items()},
        settings=_settings(project, model),
        confusion=confusion,
        plots={name: _data_address("png", encoded(drawing, "png")) for name, drawing in drawings.items()},
        methods=methods_paragraph(project, model, len(training.samples), confusion, _checks(sections)),
    )
    write_text(path, page)


def _settings(project: Project, model: Model) -> dict[str, str]:
    settings, names = project.settings, project.setting_names()
    always = {"model": settings.model, "priors": settings.priors, "seed": settings.seed}
    shown = always | settings.changed() | {"smoothing": model.smoothing}
    return {name: DECLARATIONS[name].kind.as_text(value, names) for name, value in shown.items()}


def _checks(sections: list[dict[str, Any]]) -> list[str]:
    return [
        check_sentence(section["entry"].name, section["truth"], section["checked"], section["stale"])
        for section in sections
    ]


def _image_section(project: Project, entry: ProjectImage, predictor: Predictor) -> dict[str, Any]:
    image, loss = predictor.image, for_classes(project.loss, predictor.model.outcome_ids)
    step, stretch = -(-max(entry.size) // _PICTURE_SIDE), Stretch.of(image, project.display)
    shape = image.bounds.strided_shape(step)
    picture, mapped = np.empty((*shape, 3), np.uint8), np.empty(shape, np.uint8)

    def add(cell: Box) -> Array:
        actions, (down, across) = predictor.actions(cell, loss), (-cell.top % step, -cell.left % step)
        where = tuple(slice(-(-part.start // step), -(-part.stop // step)) for part in cell.slices())
        mapped[where] = actions[down::step, across::step]
        if mapped[where].size:
            picture[where] = stretch(image.read(cell._replace(top=cell.top + down, left=cell.left + across), step))
        return count_actions(actions)

    cells = image.bounds.tiles(CELL)
    counts = np.asarray(sum(with_progress(parallel_map(add, cells), len(cells))))
    colours, strokes = palette(project), entry.labels.raster(image.bounds, entry.size[1], step)
    picture[strokes > 0] = colours[strokes[strokes > 0]]
    check, pixel_size = entry.check, project.pixel_size_of(entry)
    checked = estimate(check, project) if check else None
    return {
        "entry": entry,
        "picture": _picture_address(picture, "jpeg"),
        "map": _picture_address(colours[mapped], "png"),
        "areas": areas(project, counts, pixel_size),
        "unit": wording.area_unit(pixel_size, int(counts.sum())),
        "checked": checked,
        "stale": check and check.map_signature != map_signature(project),
    }


def _picture_address(pixels: Array, kind: str) -> str:
    import PIL.Image

    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, kind, quality=90)
    return _data_address(kind, buffer.getvalue())


def _data_address(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"

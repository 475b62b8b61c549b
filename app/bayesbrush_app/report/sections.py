"""What the report says of each image, and of the study."""

import base64
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesbrush.analysis import Analysis
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import CheckEstimate, Truth, estimate, map_signature, regions_signature
from bayesbrush.io.export.render import Stretch, palette
from bayesbrush.measure.survey import Survey
from bayesbrush.project.document import MapCheck, Project, ProjectImage
from bayesbrush.tables.definitions import as_dicts, table
from bayesbrush.tables.records import Measured
from bayesbrush_app import wording
from bayesbrush_app.plots import sizes
from bayesbrush_app.plots.figure import encoded
from bayesbrush_app.plots.paper import FigureOptions, paper_figure

_PICTURE_SIDE = 450
_MOST_REGIONS_NAMED = 30
_FIGURE = FigureOptions(width_mm=240, dpi=130)


@dataclass(frozen=True)
class Checked:
    estimate: CheckEstimate
    check: MapCheck
    caution: str  # why it may not describe the present map

    @classmethod
    def of(cls, project: Project, check: MapCheck | None, regions: str = "") -> "Checked | None":
        found = estimate(check, project) if check else None
        return cls(found, check, wording.check_caution(project, check, regions)) if found and check else None


@dataclass(frozen=True, eq=False)
class Section:
    entry: ProjectImage
    survey: Survey
    figure: str  # each picture is a data address
    strokes: str
    checked: Checked | None
    truth: Confusion | None
    warnings: tuple[str, ...]

    @property
    def strokes_caption(self) -> str:
        if not len(self.entry.labels):
            return "The regions"
        return "The strokes and regions" if self.entry.regions or self.survey.region_areas else "The strokes"

    @property
    def unit(self) -> tuple[str, float]:
        return wording.area_unit(self.survey.pixel_size, self.survey.image.bounds.area, self.survey.project.area_unit)

    def table(self, name: str) -> list[dict[str, Any]]:
        """The rows of one of the tables of measurements."""
        return as_dicts(table(name, self.survey.project, [self.measured]))

    @cached_property
    def measured(self) -> Measured:
        return Measured.of(self.entry.name, [self.survey])

    @property
    def histogram(self) -> str:
        """Empty unless it has objects."""
        if not self.survey.objects:
            return ""
        drawing = sizes.size_figure(self.survey.project, self.measured.counted.populations[0])
        return data_address("png", encoded(drawing, "png", sizes.SIZE))


def image_section(analysis: Analysis, entry: ProjectImage, truths: dict[int, Truth]) -> Section:
    project, survey = analysis.project, analysis.survey_objects(entry)
    image, truth = analysis.image(entry), truths.get(analysis.image(entry).token)
    page = paper_figure(project, image, survey.exported_map, survey.pixel_size, _FIGURE)
    review = None if len(entry.labels) else analysis.mapper().review(analysis.predictor(entry))
    return Section(
        entry,
        survey,
        data_address("png", encoded(page.drawing, "png", page.size, page.dpi)),
        _strokes(project, entry, survey) if len(entry.labels) or survey.region_areas else "",
        Checked.of(project, entry.check, regions_signature(project, entry)),
        truth.confusion if truth and truth.map_signature == map_signature(project) else None,
        review.warnings if review else (),
    )


def data_address(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _strokes(project: Project, entry: ProjectImage, survey: Survey) -> str:
    """The image with its strokes, and its regions in outline, named as in their table."""
    import PIL.Image
    import PIL.ImageDraw
    import PIL.ImageFont
    from matplotlib.font_manager import findfont

    image, step = survey.image, max(max(entry.size) // _PICTURE_SIDE, 1)
    pixels = Stretch.of(image, project.display)(image.read_for_display(image.bounds, step))
    strokes = entry.labels.raster(image.bounds, entry.size[1], step)
    pixels[strokes > 0] = palette(project)[strokes[strokes > 0]]
    picture, buffer = PIL.Image.fromarray(pixels), io.BytesIO()
    pen = PIL.ImageDraw.Draw(picture)
    regions = [*entry.regions, *survey.regions.pieces()]
    for ring in (ring for region in regions for polygon in region.outline() for ring in polygon):
        for ink, width in (("black", 3), ("white", 1)):
            pen.line((np.vstack([ring, ring[:1]]) / step).ravel().tolist(), ink, width)
    font = PIL.ImageFont.truetype(findfont("DejaVu Sans"), max(max(picture.size) // 22, 9))
    for region in regions if len(regions) <= _MOST_REGIONS_NAMED else ():
        left, top, right, bottom = np.divide(region.extent, step).tolist()
        middle = (left + right) / 2, (top + bottom) / 2
        pen.text(middle, region.name, "white", font, anchor="mm", stroke_width=2, stroke_fill="black")
    picture.save(buffer, "jpeg", quality=90)
    return data_address("jpeg", buffer.getvalue())

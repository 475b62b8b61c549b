"""A thumbnail of an image beside its map."""

from pathlib import Path

import numpy as np

from bayesbrush.io.export.render import Stretch, palette
from bayesbrush.measure.survey import Survey

_SIDE = 200  # pixels, of each half
_GAP = 4


def write_preview(path: Path, survey: Survey) -> None:
    import PIL.Image

    image, (height, width) = survey.image, survey.image.bounds.shape
    step = max(max(height, width) // _SIDE, 1)
    picture = Stretch.of(image, survey.project.display)(image.read_for_display(image.bounds, step))
    colours = palette(survey.project)[survey.exported_map.strided(step)]
    size = tuple(max(round(side * _SIDE / max(height, width)), 1) for side in (width, height))
    sheet = PIL.Image.new("RGB", (2 * size[0] + _GAP, size[1]), "white")
    for place, pixels in enumerate((picture, colours)):
        half = PIL.Image.fromarray(np.ascontiguousarray(pixels)).resize((size[0], size[1]), PIL.Image.Resampling.BOX)
        sheet.paste(half, (place * (size[0] + _GAP), 0))
    sheet.save(path, "JPEG", quality=80)

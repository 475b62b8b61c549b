"""A thumbnail of an image beside its map."""

from pathlib import Path

import numpy as np

from bayesbrush.data.ids import REJECT
from bayesbrush.io.export.render import Stretch, palette
from bayesbrush.measure.survey import Survey

_SIDE = 200  # pixels, of each half
_GAP = 4
_HATCH_PERIOD = 8


def write_preview(path: Path, survey: Survey) -> None:
    import PIL.Image

    image, (height, width) = survey.image, survey.image.bounds.shape
    step = max(max(height, width) // _SIDE, 1)
    picture = Stretch.of(image, survey.project.display)(image.read_for_display(image.bounds, step))
    actions = survey.exported_map.strided(step)
    colours = palette(survey.project)[actions]
    size = tuple(max(round(side * _SIDE / max(height, width)), 1) for side in (width, height))
    sheet = PIL.Image.new("RGB", (2 * size[0] + _GAP, size[1]), "white")
    for place, pixels in enumerate((picture, colours)):
        half = PIL.Image.fromarray(np.ascontiguousarray(pixels)).resize((size[0], size[1]), PIL.Image.Resampling.BOX)
        sheet.paste(half, (place * (size[0] + _GAP), 0))
    # Hatched after scaling, as in the window: plain black would pass for dark tissue.
    rejected = np.asarray(PIL.Image.fromarray(actions == REJECT).resize((size[0], size[1])))
    stripes = np.add.outer(np.arange(size[1]), np.arange(size[0])) % _HATCH_PERIOD < 0.4 * _HATCH_PERIOD
    sheet.paste("white", (size[0] + _GAP, 0), PIL.Image.fromarray(rejected & stripes))
    sheet.save(path, "JPEG", quality=80)

"""What `auto` loses when a painted image is enlarged, or has a border of −9999 or hot pixels that are not declared."""

import numpy as np
import PIL.Image
from cases import Scores, parser_for, read_cases

import bayesbrush as bb

TIMES, BORDER, HOT_SHARE = 4, 20, 1e-4


def classified(pixels, strokes):
    return bb.fit(pixels, strokes).classify(pixels)


def enlarged(pixels, strokes):
    size = TIMES * pixels.shape[1], TIMES * pixels.shape[0]
    channels = map(PIL.Image.fromarray, pixels.transpose(2, 0, 1))
    planes = [channel.resize(size, PIL.Image.Resampling.BICUBIC) for channel in channels]
    found = classified(np.dstack(planes), strokes.repeat(TIMES, axis=0).repeat(TIMES, axis=1))
    return found[TIMES // 2 :: TIMES, TIMES // 2 :: TIMES]


def bordered(pixels, strokes):
    around = (BORDER, BORDER), (BORDER, BORDER)
    pixels = np.pad(pixels.astype(np.float32), (*around, (0, 0)), constant_values=-9999)
    return classified(pixels, np.pad(strokes, around))[BORDER:-BORDER, BORDER:-BORDER]


def with_hot_pixels(pixels, strokes):
    hot = np.random.default_rng(0).random(strokes.shape) < HOT_SHARE
    return classified(np.where(hot[..., None], 65535, pixels.astype(np.uint16)), strokes)


CHANGES = {
    "As it is": classified,
    "Four times the pixels a side": enlarged,
    "A border of −9999": bordered,
    "0.01% hot pixels": with_hot_pixels,
}

if __name__ == "__main__":
    options, scores = parser_for(__doc__).parse_args(), Scores()
    for case in read_cases(options.folder, options.sets):
        for name, changed in CHANGES.items():
            scores.add(case, name, {"mIoU": case.miou(changed(np.asarray(case.image), case.strokes), case.strokes)})
    scores.show()

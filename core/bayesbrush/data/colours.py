"""The colours in which channels are first shown, and the three bands on which a cube opens."""

import re

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Image

RED, GREEN, BLUE = RGB = "#ff0000", "#00ff00", "#0000ff"
CYAN, MAGENTA, YELLOW, ORANGE, WHITE, GREY = "#00ffff", "#ff00ff", "#ffff00", "#ff8000", "#ffffff", "#808080"
_SPARE = (GREEN, MAGENTA, BLUE, RED, CYAN, YELLOW, ORANGE, GREY)
_MOST_MIXED = 7  # more colours than this add up to white
_MOST_UNNAMED_AS_RGB = 4
_MOST_DYES = 64
_MOST_COMPARED = 24_000  # pixels
_TRUE_COLOUR, _FURTHEST_FROM_TRUE = np.array([650, 555, 470]), 40  # nm
_DYES = {
    BLUE: r"dapi|hoechst|h33\d+|bfp|pacific ?blue|\bblue\b",
    CYAN: r"cfp|cerulean|turquoise|\bcyan\b",
    GREEN: r"gfp|fitc|fluorescein|gcamp|neon|calcein|cy2\b|\bgreen\b",
    YELLOW: r"yfp|venus|citrine|\byellow\b",
    MAGENTA: r"cy ?5|cy ?7|draq|\bapc\b|irfp|to-?pro|far.?red|\bmagenta\b",
    RED: r"cherry|rfp|tomato|dsred|scarlet|ruby|mkate|tritc|texas|txred|rhod|cy ?3|propidium|\bpi\b|\bred\b",
    # Transmitted light is bright everywhere, and in white would drown the rest.
    GREY: r"bright|\bbf\b|\bdic\b|phase|\btrans|\btl\b|t-?pmt|\besid\b",
}
# By the longest wavelength of each, in nm. A number in a name, as in Alexa 488, is that of the exciting light.
_EMITTED = {475: BLUE, 500: CYAN, 545: GREEN, 565: YELLOW, 650: RED, np.inf: MAGENTA}
_EXCITING = {420: BLUE, 465: CYAN, 505: GREEN, 535: YELLOW, 620: RED, np.inf: MAGENTA}


def is_cube(image: Image) -> bool:
    """Whether it has too many bands to mix, and nothing to say which to show."""
    if _true_colour(image) or image.shape[2] <= _MOST_UNNAMED_AS_RGB:
        return False
    return not any(_stated_colours(image))


def usual_colours(image: Image) -> list[tuple[str, bool]]:
    """Each channel's colour, and whether it is shown."""
    count, stated = image.shape[2], _stated_colours(image)
    if count == 1:
        # A dye's name is no reason to dim the only channel, but the file's own colour is kept.
        return [(next(iter(_own_colours(image)), "") or WHITE, True)]
    if bands := _true_colour(image) or (None if any(stated) or count == 2 else (0, 1, 2)):
        return [(RGB[bands.index(band)], True) if band in bands else (WHITE, False) for band in range(count)]
    if not any(stated):
        return [(MAGENTA, True), (GREEN, True)]
    colours: list[str] = []
    for colour in stated:
        spare = next(
            (other for other in _SPARE if other not in (*stated, *colours)), _SPARE[len(colours) % len(_SPARE)]
        )
        colours.append(colour or spare)
    return [(colour, place < _MOST_MIXED) for place, colour in enumerate(colours)]


def _own_colours(image: Image) -> list[str]:
    """Programs write one colour for all channels, or black, where they have none."""
    colours = ["" if colour == "#000000" else colour for colour in image.metadata.channel_colours]
    return colours if len(set(colours)) > 1 or len(colours) == 1 else []


def _stated_colours(image: Image) -> list[str]:
    """From the file's colours, or else its names, or else its wavelengths. Empty where nothing tells."""
    count, metadata = image.shape[2], image.metadata
    colours = _own_colours(image) or [""] * count
    is_spectrum = len(metadata.wavelengths) > _MOST_MIXED and (np.diff(metadata.wavelengths) > 0).all()
    if is_spectrum or count > _MOST_DYES:
        return [""] * count
    names, wavelengths = metadata.channel_names or [""] * count, metadata.wavelengths or [0] * count
    for place in range(count):
        implied = _implied_colour(names[place], wavelengths[place])
        if not colours[place] and implied not in colours:
            colours[place] = implied
    return colours


def _implied_colour(name: str, wavelength: float) -> str:
    words = name.casefold().replace("_", " ")
    if dye := next((colour for colour, pattern in _DYES.items() if re.search(pattern, words)), None):
        return dye
    if 350 < wavelength < 800:
        return next(colour for longest, colour in _EMITTED.items() if wavelength < longest)
    if number := re.search(r"(?<![\d.])(3[5-9]\d|[4-7]\d\d)(?!\d)", words):
        return next(colour for longest, colour in _EXCITING.items() if int(number[1]) < longest)
    return ""


def _true_colour(image: Image) -> tuple[int, ...] | None:
    """The red, green and blue bands of a camera or a satellite, if it names them or gives their wavelengths."""
    names = [re.sub(r"\b(b|band) ?\d+a?\b|[\W_\d]+", "", name.casefold()) for name in image.metadata.channel_names]
    for words in ("red", "green", "blue"), ("r", "g", "b"):
        if all(word in names for word in words) and not any(_own_colours(image)):
            return tuple(names.index(word) for word in words)
    wavelengths = np.array(image.metadata.wavelengths)
    # A microscope's dyes are all in or near the visible range, and are all worth seeing.
    if len(wavelengths) <= 3 or (wavelengths.max() < 800 and any(_stated_colours(image))):
        return None
    gaps = np.abs(wavelengths - _TRUE_COLOUR[:, None])
    if gaps.min(axis=1).max() > _FURTHEST_FROM_TRUE or not image.stack_probe.size:
        return None
    bands = gaps.argmin(axis=1)
    neighbours = [image.stack_probe[max(band - 1, 0) : band + 2] for band in bands]
    is_clear = all(np.median(_signal_shares(_standardised(values))) > 0.5 for values in neighbours)
    return tuple(bands.tolist()) if is_clear else None


def informative_bands(image: Image) -> tuple[int, ...]:
    """Three bands, each with the most signal that those before it do not explain. The last in the file is first."""
    count = image.shape[2]
    if image.stack_probe.shape[1] < 3:
        return (count - 1, count // 2, 0)
    rest = _standardised(image.stack_probe)
    noise = 1 - _signal_shares(rest)
    chosen: list[int] = []
    for _ in range(3):
        unexplained = np.maximum((rest**2).mean(axis=1) - noise, 0)
        # Where nothing is left to explain, a clear band far from the others will do.
        distance = np.min([np.abs(np.arange(count) - band) for band in chosen or [-count]], axis=0) / count
        score = unexplained + 0.05 * (1 - noise) * np.sqrt(distance)
        score[chosen] = -1
        chosen.append(band := int(score.argmax()))
        if energy := rest[band] @ rest[band]:
            rest = rest - np.outer(rest @ rest[band] / energy, rest[band])
    return tuple(sorted(chosen, reverse=True))


def _standardised(values: Array) -> Array:
    """(C, n) with mean 0 and variance 1 in each row, or all 0 in a flat one."""
    start = max(0, values.shape[1] - _MOST_COMPARED) // 2
    values = values[:, start : start + _MOST_COMPARED]  # of a stack, a plane or two from its middle
    centred = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
    spread = centred.std(axis=1, keepdims=True)
    return np.asarray(centred / np.where(spread > 0, spread, np.inf))


def _signal_shares(bands: Array) -> Array:
    """(C,): how much of each standardised band's variance is not noise, which no neighbouring pixel or band shares."""
    along_rows = (bands[:, 1:] * bands[:, :-1]).sum(axis=1) / bands.shape[1]
    with_next = np.pad(np.abs((bands[1:] * bands[:-1]).mean(axis=1)), 1)
    return np.asarray(np.max([along_rows, with_next[:-1], with_next[1:]], axis=0).clip(0, 1))

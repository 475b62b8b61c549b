"""Options as the command line and Python both take them: by the same names, and with the same checks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import parse_pixel_size
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading

READING_OPTIONS = ("series", "axes", "alpha", "pixel_size", "no_data", "bands", "mask", "hide")


def reading_from(options: Mapping[str, Any], base: Reading | None = None) -> Reading:
    """`base` with those of READING_OPTIONS that are given. None counts as not given."""
    if unknown := sorted(set(options) - set(READING_OPTIONS)):
        raise TypeError(f"There is no option called {unknown[0]!r}; files are read by {', '.join(READING_OPTIONS)}.")
    given = {name: value for name, value in options.items() if value is not None}
    if "pixel_size" in given:
        given["pixel_size"] = parse_pixel_size(str(given["pixel_size"]))
    if "alpha" in given:
        given["alpha"] = str(given["alpha"]).strip().lower()
    if isinstance(bands := given.get("bands"), str):
        given["bands"] = tuple(pattern.strip() for pattern in bands.split(",") if pattern.strip())
    elif bands is not None:
        given["bands"] = tuple(map(str, bands))
    if "mask" in given or "hide" in given:
        given["mask"] = _mask(given.get("mask"), given.pop("hide", None))
    return replace(base or Reading(), **given)


def _mask(source: object, hide: object) -> Mask:
    if source is None or hide is None:
        raise BayesBrushError(
            "A mask needs both mask (a file, or the number of a band) and hide (its values that mean no data, "
            'such as "0", "2-4,255", "nonzero" or "bits 3,4").'
        )
    values = ",".join(map(str, hide)) if isinstance(hide, list | tuple) else str(hide)
    return Mask(values, band=int(str(source))) if str(source).isdecimal() else Mask(values, str(source))

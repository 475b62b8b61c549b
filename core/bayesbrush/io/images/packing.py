"""The attributes by which an HDF5 or Zarr array declares a scale, an offset and a value for no data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesbrush.data.scale import Scale, declared


def packed_scales(attributes: Mapping[str, Any]) -> tuple[Scale, ...]:
    """By the CF conventions, which xarray and NetCDF follow. One scale stands for all channels."""
    factors, offsets = _numbers(attributes, "scale_factor") or [1], _numbers(attributes, "add_offset") or [0]
    if "Data_Ignore_Value" in attributes and all(divisors := _numbers(attributes, "Scale_Factor") or [0]):
        factors = [1 / divisor for divisor in divisors]  # NEON's reflectance, which follows ENVI
    pairs = np.transpose(np.broadcast_arrays(factors, offsets)).tolist()
    return declared(Scale(factor, offset) for factor, offset in pairs)


def fill_value(attributes: Mapping[str, Any]) -> float | None:
    names = "_FillValue", "missing_value", "Data_Ignore_Value"
    return next((value for name in names for value in _numbers(attributes, name) if np.isfinite(value)), None)


def _numbers(attributes: Mapping[str, Any], name: str) -> list[float]:
    try:
        return [float(value) for value in np.ravel(attributes.get(name, []))]
    except (TypeError, ValueError):
        return []

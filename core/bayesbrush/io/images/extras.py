"""Libraries that are installed only on request."""

from importlib import import_module
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.installation import needs_extra


def import_extra(module: str, extra: str, subject: str) -> Any:
    """`subject` begins the sentence that says how to install it, such as "a.czi is a CZI file"."""
    try:
        return import_module(module)
    except ImportError as error:
        raise BayesBrushError(f"{subject}, which {needs_extra(extra)}") from error

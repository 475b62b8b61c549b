"""Matching the names of columns."""

from bayesbrush._util.words import comparable


def as_heading(name: str) -> str:
    """As `comparable`. The window shows an underscore as a space, so either may be typed."""
    return comparable(name.replace("_", " "))

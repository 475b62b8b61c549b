"""Small pieces of the sentences that users read."""

import unicodedata
from collections.abc import Sequence

_MOST_LISTED = 5


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:_MOST_LISTED])
    return f"{shown} and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else shown


def comparable(name: str) -> str:
    """Names that differ only in letter case, spacing or the encoding of accents are one name."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()

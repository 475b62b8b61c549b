"""Small pieces of the sentences that users read."""

import unicodedata
from collections.abc import Sequence

_MOST_LISTED = 5
# What a paste from a web page or a word processor brings along: soft hyphens, and marks of no width.
_INVISIBLE = dict.fromkeys(map(ord, "\0\xad\u200b\u200e\u200f\u2060\ufeff"))


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:_MOST_LISTED])
    return f"{shown} and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else shown


def comparable(name: str) -> str:
    """Names that differ only in letter case, spacing, a last full stop or the encoding of letters are one name."""
    plain = " ".join(unicodedata.normalize("NFKC", name).translate(_INVISIBLE).split()).casefold()
    return plain.rstrip(".。 ") or plain

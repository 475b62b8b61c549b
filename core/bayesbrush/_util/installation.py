"""Whether this copy came from an installer, whose users have neither pip nor a copy of the repository."""

import sys
from pathlib import Path

# The installers put it beside their own Python.
NOTICES = Path(sys.prefix, "BayesBrush-licences.txt")


def is_packaged() -> bool:
    return NOTICES.is_file()


def needs_extra(extra: str) -> str:
    """The end of a sentence about something whose optional library did not load."""
    if is_packaged():  # with every extra
        return "needs a part of BayesBrush that is missing or damaged: install BayesBrush again."
    return f'needs the {extra} extra: run pip install ".[{extra}]" in the BayesBrush folder.'

"""The log of unexpected errors. It needs no Qt, as the error may be that Qt does not load."""

import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from bayesbrush import __version__


def data_folder() -> Path:
    """The user's own, for the log and the autosaves."""
    return user_data_path("BayesBrush", appauthor=False) / "BayesBrush"


def log_error(error: BaseException, folder: Path) -> tuple[str, Path]:
    """Returns its details, and the file that now holds them."""
    details, log = "".join(traceback.format_exception(error)), folder / "errors.log"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with log.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} BayesBrush {__version__}\n{details}\n")
    return details, log

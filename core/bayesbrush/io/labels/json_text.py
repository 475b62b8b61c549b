"""JSON as other programs save it."""

import json
from pathlib import Path
from typing import Any

import charset_normalizer

LARGEST_JSON = 512 * 2**20


def read_json(path: Path) -> Any:
    if path.stat().st_size > LARGEST_JSON:
        raise ValueError(f"it is larger than {LARGEST_JSON >> 20} MiB")
    # Labkit and labelme write in the system's encoding. JSON is mostly symbols, so no share of them is too high.
    text = charset_normalizer.from_path(path, threshold=10, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise ValueError("it is not text")
    return json.loads(str(text))

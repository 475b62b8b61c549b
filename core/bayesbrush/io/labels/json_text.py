"""JSON as other programs save it."""

import json
from pathlib import Path
from typing import Any

from bayesbrush.io.files import decoded

LARGEST_JSON = 512 * 2**20


def read_json(path: Path) -> Any:
    if path.stat().st_size > LARGEST_JSON:
        raise ValueError(f"it is larger than {LARGEST_JSON >> 20} MiB")
    if (text := decoded(path)) is None:
        raise ValueError("it is not text")
    return json.loads(text)

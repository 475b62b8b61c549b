"""Running other programs, and saying which are missing."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
# Each program, and where to get it.
COMMON_TOOLS = {"uv": "from PyPI", "micromamba": "see mamba.readthedocs.io"}


class BuildError(Exception):
    """Its text is all that the builder needs to read."""


def require(tools: Mapping[str, str]) -> None:
    if missing := [f"  {name} ({source})" for name, source in tools.items() if not shutil.which(name)]:
        raise BuildError("\n".join(["These programs are needed, and are not on the path:", *missing]))


def run(*command: str | Path, folder: Path = ROOT) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def announce(step: str) -> None:
    print(f"{step}…", file=sys.stderr, flush=True)
